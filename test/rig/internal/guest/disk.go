//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"multipass-autoscaler/test/rig/internal/lock"
)

// CopyDisk copies every used block of a disk image.
func CopyDisk(from, to string) error {
	return run(exec.Command("cp", "--reflink=never", from, to))
}

// GrowDisk enlarges a disk image and its file system.
func GrowDisk(path string, size int64) error {
	if err := os.Truncate(path, size); err != nil {
		return err
	}
	return run(exec.Command("resize2fs", "-f", path))
}

// mountDisk mounts an image through a loop device that goes away with the mount.
func mountDisk(path, target string) error {
	image, err := lock.Wait(path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer image.Close()
	device, err := attachLoop(image)
	for errors.Is(err, unix.EBUSY) { // Another guest took the free device first.
		device, err = attachLoop(image)
	}
	if err != nil {
		return fmt.Errorf("attaching a loop device: %w", err)
	}
	defer device.Close()
	return mount(device.Name(), target, "ext4", unix.MS_NOATIME, "nobarrier,noinit_itable")
}

func attachLoop(image *os.File) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	if err := unix.IoctlLoopConfigure(int(device.Fd()), &config); err != nil {
		device.Close()
		return nil, err
	}
	return device, nil
}
