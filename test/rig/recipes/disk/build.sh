# Makes the stock image: Debian dressed as an Ubuntu cloud image, with no containerd and no Kubernetes.
cp -a "$DEBIAN/root" root
"$UBUNTU/dress" root
cp -r --no-preserve=mode "$RECIPE"/files/. root
chmod +x root/usr/lib/rig/bin/*

# These kernel settings belong to the host.
rm root/usr/lib/sysctl.d/*

ln -s ../sshd.service root/etc/systemd/system/multi-user.target.wants/
for unit in {apt-daily,apt-daily-upgrade,dpkg-db-backup,fstrim}.timer {console-getty,systemd-binfmt,systemd-pstore}.service \
	getty.target systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount \
	{dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount; do
	ln -s /dev/null "root/etc/systemd/system/$unit"
done

# No journal: however a guest ends, the host's kernel unmounts its disk cleanly.
mkfs.ext4 -q -b 4096 -m 0 -O ^has_journal -d root "$OUT/stock.img" 1500M
