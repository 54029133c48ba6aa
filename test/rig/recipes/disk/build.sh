# Makes the stock image: Debian dressed as an Ubuntu cloud image, with no containerd and no Kubernetes.
cp -a "$DEBIAN/root" root
rm -f root/etc/apt/sources.list.d/* root/etc/resolv.conf root/var/lib/dbus/machine-id
cp -r --no-preserve=mode "$RECIPE"/files/. root
chmod +x root/usr/lib/rig/bin/*
cp "$KEY/public.asc" root/etc/apt/trusted.gpg.d/rig.asc
echo ubuntu >root/etc/hostname
: >root/etc/machine-id

# These kernel settings belong to the host, and Ubuntu's images do not preserve their sources.
rm root/usr/lib/sysctl.d/*
sed -i '/^apt:/,/preserve_sources_list/d' root/etc/cloud/cloud.cfg

# Multipass asks for pollinate at every first boot; Ubuntu has it already.
install -D -m 644 "$RECIPE/pollinate.control" pollinate/DEBIAN/control
dpkg-deb --build pollinate
dpkg --root=root --log=/dev/null --install pollinate.deb

ln -s ../sshd.service root/etc/systemd/system/multi-user.target.wants/
for unit in {apt-daily,apt-daily-upgrade,dpkg-db-backup,fstrim}.timer {console-getty,systemd-binfmt,systemd-pstore}.service \
	getty.target systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount \
	{dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount; do
	ln -s /dev/null "root/etc/systemd/system/$unit"
done

# No journal: however a guest ends, the host's kernel unmounts its disk cleanly.
mkfs.ext4 -q -b 4096 -m 0 -O ^has_journal -d root "$OUT/stock.img" 1500M
