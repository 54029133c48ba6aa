# Becomes the daemon, in a mount namespace that shows it a KVM device, the rig's networks and only our image server.
set -euo pipefail

mkdir dev
mount -t tmpfs tmpfs dev
cp -a --parents /dev/{null,zero,random,urandom,fd,net/tun} .
ln -s null dev/kvm
mount --move dev /dev

# It lists the networks that it can bridge to from here.
mount -t sysfs sysfs /sys

echo '127.0.0.1 localhost cloud-images.ubuntu.com cdimage.ubuntu.com' >hosts
mount --bind hosts /etc/hosts
mount --bind /dev/null /etc/resolv.conf
mount --bind certs /etc/ssl/certs

PATH=$PWD/bin:$PROGRAMS:$PATH HOME=$PWD/home MULTIPASS_STORAGE=$PWD/storage DISABLE_APPARMOR=1 \
	MULTIPASS_BLUEPRINTS_URL=https://cloud-images.ubuntu.com/blueprints.zip \
	exec "$PROGRAMS/multipassd" --logger stderr --verbosity info
