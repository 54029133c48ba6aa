//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"multipass-autoscaler/test/rig/internal/cgroup"
)

// visibleMemoryPercent leaves out the share that a real kernel keeps for itself.
const visibleMemoryPercent = 96

const readOnly = unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY

// mountRoot enters the guest's disk. Later steps name the guest's files by relative paths.
func (in firmwareInput) mountRoot() error {
	root := filepath.Join(filepath.Dir(in.Disk), "root")
	if err := mountDisk(in.Disk, root); err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	return errors.Join(
		mount("tmpfs", "run", "tmpfs", 0, "mode=755"),
		mount(in.Seed, "var/lib/cloud/seed/nocloud", "", unix.MS_BIND, ""),
		mount("", "var/lib/cloud/seed/nocloud", "", readOnly, ""),
	)
}

func mountDevices() error {
	if err := mount("tmpfs", "dev", "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	defer unix.Umask(unix.Umask(0))
	for name, number := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7),
		"random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
		"kmsg": unix.Mkdev(1, 3), // The kubelet insists on it, and gets the null device.
	} {
		if err := unix.Mknod("dev/"+name, unix.S_IFCHR|0o666, int(number)); err != nil {
			return err
		}
	}
	return errors.Join(
		mount("devpts", "dev/pts", "devpts", 0, "newinstance,ptmxmode=0666,mode=620,gid=5"),
		os.Symlink("pts/ptmx", "dev/ptmx"),
	)
}

// mountKernel leaves writable only the settings of the guest's own network.
func mountKernel() error {
	return errors.Join(
		mount("proc", "proc", "proc", 0, ""),
		mount("proc/sys/net", "proc/sys/net", "", unix.MS_BIND, ""),
		mount("proc/sys", "proc/sys", "", unix.MS_BIND|unix.MS_REC, ""),
		mount("", "proc/sys", "", readOnly, ""),
		mount("sysfs", "sys", "sysfs", unix.MS_RDONLY, ""),
	)
}

// maskKernel lays plain files over those that describe the host, and those that the kubelet would set on it.
func (in firmwareInput) maskKernel() error {
	meminfo, meminfoErr := os.ReadFile("proc/meminfo")
	bootID, bootIDErr := os.ReadFile("proc/sys/kernel/random/uuid")
	if err := errors.Join(meminfoErr, bootIDErr, os.Mkdir("run/masks", 0o755)); err != nil {
		return err
	}
	memory := fmt.Sprintf("$1: %d kB", in.Memory/1024*visibleMemoryPercent/100)
	for path, content := range map[string]string{
		"proc/meminfo":                       regexp.MustCompile(`(Mem\w+):.*`).ReplaceAllString(string(meminfo), memory),
		"proc/swaps":                         "Filename\tType\tSize\tUsed\tPriority\n",
		"proc/sys/kernel/keys/root_maxbytes": "25000000\n",
		"proc/sys/kernel/keys/root_maxkeys":  "1000000\n",
		"proc/sys/kernel/panic":              "10\n",
		"proc/sys/kernel/panic_on_oops":      "1\n",
		"proc/sys/kernel/random/boot_id":     string(bootID),
		"proc/sys/vm/overcommit_memory":      "1\n",
		"proc/sys/vm/panic_on_oom":           "0\n",
		"sys/devices/system/cpu/online":      fmt.Sprintf("0-%d\n", min(in.CPUs, runtime.NumCPU())-1),
	} {
		mask := filepath.Join("run/masks", filepath.Base(path))
		if err := os.WriteFile(mask, []byte(content), 0o644); err != nil {
			return err
		}
		if err := unix.Mount(mask, path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("masking %s: %w", path, err)
		}
	}
	return nil
}

func (in firmwareInput) mountCgroups() error {
	const root = "." + cgroup.Root
	if err := mount("tmpfs", root, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for hierarchy := range in.Cgroup {
		kind, options := "cgroup", hierarchy
		switch hierarchy {
		case cgroup.Unified:
			kind, options = "cgroup2", ""
		case cgroup.Systemd:
			options = "none,name=systemd"
		}
		if err := mount(kind, filepath.Join(root, hierarchy), kind, 0, options); err != nil {
			return err
		}
		if err := linkControllers(root, hierarchy); err != nil {
			return err
		}
	}
	return mount("", root, "", readOnly, "")
}

// linkControllers lets systemd find a hierarchy such as cpu,cpuacct by each of its names.
func linkControllers(root, hierarchy string) error {
	for controller := range strings.SplitSeq(hierarchy, ",") {
		if err := os.Symlink(hierarchy, filepath.Join(root, controller)); err != nil && controller != hierarchy {
			return err
		}
	}
	return nil
}

// mount mounts on a directory, which it makes if need be.
func mount(source, target, kind string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
