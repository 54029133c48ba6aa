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
# Each Multipass command is a login, which computes a message of the day that nobody sees.
chmod -f a-x /etc/update-motd.d/* || true

apt-get clean
find /var/lib/apt/lists -type f -delete

# Clones that share a machine ID can be given the same DHCP lease.
: >/etc/machine-id
[[ ! -e /var/lib/dbus/machine-id ]] || ln -sf /etc/machine-id /var/lib/dbus/machine-id

sync --file-system /
fstrim / || true
