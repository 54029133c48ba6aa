# Readies an installed machine to be cloned, and takes out of its boot what a node does not need.
exec >&2

cp clone.cfg /etc/cloud/cloud.cfg.d/99-multipass-autoscaler.cfg
# Each stage is a Python process, and these two are now empty. From cloud-init 24.3 all stages share
# one process, which ends only after the last.
if ! systemctl cat cloud-init-main.service &>/dev/null; then
  systemctl mask cloud-config.service cloud-final.service
fi

# These timers are overdue in every clone of an old template, and would all fire at its boot.
systemctl mask {apt-daily,apt-daily-upgrade,man-db,motd-news,fwupd-refresh,update-notifier-download}.timer
# An upgrade that one has begun would lock apt, and stay half done in every clone.
flock /var/lib/apt/daily_lock true
# Each Multipass command is a login, which computes a message of the day that nobody sees.
chmod -f a-x /etc/update-motd.d/* || true

# power-off.sh tells a clone from its template by this name, and may turn cloud-init off for one boot.
echo "$HOSTNAME" >/etc/cloud/template-name
echo 'r! /etc/cloud/cloud-init.disabled' >/etc/tmpfiles.d/multipass-autoscaler.conf

# Multipass answers nobody while it copies a disk, so drop packages, logs and layers that are unpacked.
apt-get clean
find /var/lib/apt/lists -type f -delete
systemctl start containerd
ctr -n k8s.io content prune references || true
journalctl --relinquish-var
rm -rf /var/log/journal/*

# Clones that share a machine ID can be given the same DHCP lease.
: >/etc/machine-id
[[ ! -e /var/lib/dbus/machine-id ]] || ln -sf /etc/machine-id /var/lib/dbus/machine-id

sync --file-system /
fstrim / || true
