//go:build linux

package guest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"multipass-autoscaler/test/rig/internal/cgroup"
)

// powerButton is SIGRTMIN+4, at which systemd powers off.
const powerButton = syscall.Signal(38)

// rebootStatus is what the stock image's systemd exits with in place of a reboot.
const rebootStatus = 133

// Guest is one boot of a machine, from power on to power off.
type Guest struct {
	init             *os.Process
	host             *Host
	link             string
	address, bridged netip.Addr
	cgroup           cgroup.Group
	off              chan struct{}
	frozen           atomic.Bool
	cut              atomic.Bool
	// status is init's, and is set before off is closed.
	status int
}

// Address is the guest's address on the bridge.
func (g *Guest) Address() netip.Addr { return g.address }

// Off is closed once the guest has no power and its disk is free.
func (g *Guest) Off() <-chan struct{} { return g.off }

// IsOff reports whether Off is closed.
func (g *Guest) IsOff() bool {
	select {
	case <-g.off:
		return true
	default:
		return false
	}
}

// PressPowerButton asks the guest to shut down. Early in a boot nothing listens.
func (g *Guest) PressPowerButton() {
	_ = g.init.Signal(powerButton) // It may be off already.
}

// PowerOff cuts the power.
func (g *Guest) PowerOff() {
	g.cut.Store(true)
	// Either fails only if the guest is off already. A frozen nsenter would never reap its killed child.
	_ = g.init.Kill()
	_ = g.cgroup.Set(cgroup.Unified, "cgroup.freeze", "0")
	for {
		select {
		case <-g.off:
			return
		case <-time.After(100 * time.Millisecond):
			// runc freezes a container while it sets it up, and a process that is frozen that way cannot die.
			g.cgroup.ThawAll()
		}
	}
}

// Rebooted reports whether the guest has ended in order to boot again, and nobody has cut its power since.
func (g *Guest) Rebooted() bool { return g.IsOff() && g.status == rebootStatus && !g.PowerWasCut() }

// PowerWasCut tells PowerOff from a shutdown.
func (g *Guest) PowerWasCut() bool { return g.cut.Load() }

// Freeze stops every process of the guest, and unplugs it so that the kernel does not answer for it.
func (g *Guest) Freeze() error {
	g.frozen.Store(true)
	return errors.Join(g.cgroup.Set(cgroup.Unified, "cgroup.freeze", "1"), g.setLinks(func(string) string { return "nomaster" }))
}

// Thaw undoes Freeze.
func (g *Guest) Thaw() error {
	g.frozen.Store(false)
	return errors.Join(g.setLinks(func(bridge string) string { return "master " + bridge }), g.cgroup.Set(cgroup.Unified, "cgroup.freeze", "0"))
}

// Frozen reports whether the guest is frozen.
func (g *Guest) Frozen() bool { return g.frozen.Load() }

// sshListener is how /proc/net/tcp shows a socket that listens on port 22 of every address.
const sshListener = " 00000000:0016 00000000:0000 0A "

// AnswersSSH reports whether sshd listens, and the boot is far enough for it to let the user in.
func (g *Guest) AnswersSSH() bool {
	// The table of sockets is slow to read, so it waits for sshd's own directory.
	if !g.has("/run/sshd") || g.has("/run/nologin") {
		return false
	}
	sockets, _ := os.ReadFile(g.proc("net/tcp")) // A guest that is off has none.
	return strings.Contains(string(sockets), sshListener)
}

// CloudInitHasEnded reports whether it has, well or badly.
func (g *Guest) CloudInitHasEnded() bool { return g.has("/run/cloud-init/result.json") }

func (g *Guest) has(path string) bool {
	_, err := os.Lstat(g.proc("root" + path))
	return err == nil
}

func (g *Guest) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", g.init.Pid, name)
}

// enterScript joins the cgroups before "--", then runs the command after it.
const enterScript = `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit 255; shift; done; shift; exec "$@"`

// Command prepares a program to run as the guest's user, in their home, as it would over SSH.
// Only the context of a caller who wants the program's end should be one that can be cancelled.
func (g *Guest) Command(ctx context.Context, argv ...string) *exec.Cmd {
	args := []string{"-c", enterScript, "sh"}
	for hierarchy, dir := range g.cgroup {
		if hierarchy == cgroup.Systemd || hierarchy == cgroup.Unified {
			dir = filepath.Join(dir, "sessions") // systemd takes what is in its root group for its own.
			_ = os.Mkdir(dir, 0o755)             // Any failure that matters fails the script.
		}
		args = append(args, dir)
	}
	args = append(args, "--", "nsenter", "--target", strconv.Itoa(g.init.Pid),
		"--mount", "--pid", "--uts", "--ipc", "--net", "--cgroup", "--root", "--wd",
		"setpriv", "--reuid=ubuntu", "--regid=ubuntu", "--init-groups", "--bounding-set="+withheldList(),
		"env", "--chdir=/home/ubuntu")
	cmd := exec.CommandContext(ctx, "/bin/sh", append(args, argv...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"HOME=/home/ubuntu", "USER=ubuntu", "PATH=/usr/local/bin:/usr/bin:/bin:/usr/games"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Mount shows a directory of the host in the guest.
func (g *Guest) Mount(source, target string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	namespace, err := os.Open(g.proc("ns/mnt"))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return onDoomedThread(func() error { return attach(tree, namespace, target) })
}

// onDoomedThread runs work on a thread that ends with it. The main thread will not do: Go parks it instead, and in
// a guest's mount namespace it would keep that guest's disk in use for good.
func onDoomedThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			defer runtime.UnlockOSThread()
			result <- onDoomedThread(work)
			return
		}
		result <- work()
	}()
	return <-result
}

func attach(tree int, namespace *os.File, target string) error {
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
