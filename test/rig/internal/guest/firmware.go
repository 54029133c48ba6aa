//go:build linux

package guest

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// RunFirmware turns the first process of new namespaces into a guest's systemd. It returns only on failure.
func RunFirmware() error {
	runtime.LockOSThread() // The cgroup namespace and the capabilities belong to the thread that calls exec.
	var in firmwareInput
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return configureInterfaces(in.Spec) },
		in.mountRoot, in.confine, mountDevices, mountKernel, in.maskKernel, in.mountCgroups,
		pivot, dropCapabilities,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := unix.Dup3(unix.Stdout, unix.Stderr, 0); err != nil {
		return err
	}
	return unix.Exec("/lib/systemd/systemd", []string{"/sbin/init"}, []string{"container=other"})
}

// confine denies disks, memory and consoles. Under a list of allowed devices, privileged pods could not start.
func (in firmwareInput) confine() error {
	for _, rule := range []string{"b *:* rw", "c 1:1 rw", "c 1:4 rw", "c 1:11 rw", "c 4:* rw", "c 5:1 rw"} {
		if err := in.Cgroup.Set("devices", "devices.deny", rule); err != nil {
			return err
		}
	}
	if err := in.Cgroup.Join(); err != nil {
		return err
	}
	return unix.Unshare(unix.CLONE_NEWCGROUP)
}

func pivot() error {
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return mount("", "/", "", unix.MS_SHARED|unix.MS_REC, "")
}

// withheld lists the capabilities that would reach the host's clock, kernel or hardware.
func withheld() map[string]uintptr {
	return map[string]uintptr{
		"audit_control": unix.CAP_AUDIT_CONTROL,
		"audit_read":    unix.CAP_AUDIT_READ,
		"mac_admin":     unix.CAP_MAC_ADMIN,
		"sys_boot":      unix.CAP_SYS_BOOT,
		"sys_module":    unix.CAP_SYS_MODULE,
		"sys_rawio":     unix.CAP_SYS_RAWIO,
		"sys_time":      unix.CAP_SYS_TIME,
		"syslog":        unix.CAP_SYSLOG,
		"wake_alarm":    unix.CAP_WAKE_ALARM,
	}
}

// withheldList spells them for setpriv.
func withheldList() string {
	var names []string
	for name := range withheld() {
		names = append(names, "-"+name)
	}
	return strings.Join(names, ",")
}

func dropCapabilities() error {
	for _, capability := range withheld() {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return err
		}
	}
	return nil
}
