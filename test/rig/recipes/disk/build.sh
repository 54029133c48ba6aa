# Makes the stock image: Debian dressed as an Ubuntu cloud image, with no containerd and no Kubernetes.
cp -a "$DEBIAN/root" root
"$UBUNTU/dress" root
cp -r --no-preserve=mode "$RECIPE"/files/. root
chmod +x root/usr/lib/rig/bin/*

# These kernel settings belong to the host.
rm root/usr/lib/sysctl.d/*
# A guest may not change the login ID that it inherits from the host.
sed -i /pam_loginuid/d root/etc/pam.d/sshd

for unit in {apt-daily,apt-daily-upgrade,dpkg-db-backup,fstrim}.timer {console-getty,systemd-binfmt,systemd-pstore}.service \
	getty.target systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount \
	{dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount; do
	ln -s /dev/null "root/etc/systemd/system/$unit"
done

# No journal: however a guest ends, the host's kernel unmounts its disk cleanly.
mkfs.ext4 -q -b 4096 -m 0 -O ^has_journal -d root "$OUT/stock.img" 1500M
