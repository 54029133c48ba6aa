# Makes the stock image for real Multipass, with the kernel and initrd that the emulator boots it from.
installed=$(dpkg-query --root="$DEBIAN/root" --show --showformat '${Package},')
hardware=linux-image-cloud-amd64,udev,netplan.io,systemd-resolved,cloud-guest-utils,fdisk,e2fsprogs,sshfs
. "$DEBIAN/bootstrap.sh"
bootstrap root "$installed$hardware"

"$UBUNTU/dress" root
ln -s ../run/systemd/resolve/stub-resolv.conf root/etc/resolv.conf
echo '/dev/sda1 / ext4 discard 0 0' >root/etc/fstab
systemctl --root root enable systemd-networkd
systemctl --root root mask {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim}.timer {e2scrub_reap,networking}.service getty.target
cat >root/etc/cloud/cloud.cfg.d/91-vm.cfg <<'END'
system_info: {network: {renderers: [netplan]}}
END
mv root/boot/vmlinuz-* "$OUT/kernel"
mv root/boot/initrd.img-* "$OUT/initrd"

truncate --size 2G disk.raw
echo 'start=1MiB' | sfdisk --quiet disk.raw
mkfs.ext4 -q -m 0 -E offset=$((1 << 20)) -d root disk.raw 2047M
qemu-img convert -O qcow2 disk.raw "$OUT/stock.img"
