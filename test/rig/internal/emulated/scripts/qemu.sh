#!/bin/bash
# Runs QEMU as Multipass asks, but in emulation, and with the kernel in $IMAGE in place of firmware.
arguments=()
while (($#)); do
	case $1 in
	-bios | -cpu) shift ;;
	--enable-kvm)
		arguments+=(-accel tcg,thread=multi -cpu Westmere -device virtio-rng-pci
			-kernel "$IMAGE/kernel" -initrd "$IMAGE/initrd" -append 'root=/dev/sda1 rw quiet mitigations=off')
		;;
	*) arguments+=("$1") ;;
	esac
	shift
done
exec /usr/bin/qemu-system-x86_64 "${arguments[@]}"
