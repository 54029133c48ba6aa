package multipass

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Spec describes a new VM. Sizes are in bytes.
type Spec struct {
	Name         string
	Image        string
	CPUs         int
	Memory, Disk int64
	// Network, if set, gets a second interface of the VM, which asks it for an address.
	Network string
	// UserData comes from userdata.Encode, and may be empty. It stays on the host in clear.
	UserData []byte
}

// Launch makes and boots a VM. Success proves little: it is also the result when cloud-init failed,
// or the VM was purged meanwhile. After a failure the VM may exist, or appear later.
func (c *Client) Launch(ctx context.Context, spec Spec) error {
	if spec.Image == "" || strings.HasPrefix(spec.Image, "-") {
		return &Error{Verb: "launch", Kind: ErrRefused, Detail: fmt.Sprintf("%q cannot name an image", spec.Image)}
	}
	launch := call{vms: []string{spec.Name}, timeout: c.options.BootTimeout, args: []string{
		"launch", "--name", spec.Name, "--cpus", strconv.Itoa(spec.CPUs),
		"--memory", size(spec.Memory), "--disk", size(spec.Disk), "--timeout", secondsPast(c.options.BootTimeout),
	}}
	if spec.Network != "" {
		launch.args = append(launch.args, "--network", "name="+spec.Network)
	}
	if len(spec.UserData) > 0 {
		launch.args = append(launch.args, "--cloud-init", "-")
		launch.stdin = bytes.NewReader(spec.UserData)
	}
	launch.args = append(launch.args, spec.Image)
	return c.run(ctx, launch)
}

// Clone copies a stopped VM. The daemon answers nobody until the disk is copied.
func (c *Client) Clone(ctx context.Context, source, vm string) error {
	return c.run(ctx, call{vms: []string{source, vm}, args: []string{"clone", source, "--name", vm}, timeout: c.options.BootTimeout})
}

// SetCPUs changes a stopped VM.
func (c *Client) SetCPUs(ctx context.Context, vm string, cpus int) error {
	return c.set(ctx, vm, "cpus", strconv.Itoa(cpus))
}

// SetMemory changes a stopped VM.
func (c *Client) SetMemory(ctx context.Context, vm string, bytes int64) error {
	return c.set(ctx, vm, "memory", size(bytes))
}

// SetDisk grows the disk of a stopped VM.
func (c *Client) SetDisk(ctx context.Context, vm string, bytes int64) error {
	return c.set(ctx, vm, "disk", size(bytes))
}

func (c *Client) set(ctx context.Context, vm, key, value string) error {
	return c.change(ctx, vm, "set", "local."+vm+"."+key+"="+value)
}

// droppedMount is the warning with which start succeeds when a mount does not.
var droppedMount = regexp.MustCompile(`Removing mount "[^\n]*`)

// Start returns once SSH answers, which can be before the guest has finished booting. After
// ErrMountFailed the VM runs, and may have lost the mount for good.
func (c *Client) Start(ctx context.Context, vm string) error {
	return c.StartWithin(ctx, vm, c.options.BootTimeout)
}

// StartWithin is Start for a VM that is of no use if it takes longer. The daemon gives it up too.
func (c *Client) StartWithin(ctx context.Context, vm string, limit time.Duration) error {
	var warnings string
	err := c.run(ctx, call{vms: []string{vm}, args: []string{"start", "--timeout", secondsPast(limit), vm}, warnings: &warnings, timeout: limit})
	if dropped := droppedMount.FindAllString(warnings, -1); dropped != nil {
		return &Error{Verb: "start", Kind: ErrMountFailed, Detail: summary("start", strings.Join(slices.Compact(dropped), "; "))}
	}
	return err
}

// Suspend saves a running guest's memory to its disk, and ends its mounts until the next Start. The daemon answers
// nobody meanwhile. It does nothing to a VM in any other state, and succeeds.
func (c *Client) Suspend(ctx context.Context, vm string) error {
	return c.change(ctx, vm, "suspend", vm)
}

// Stop shuts a guest down. The daemon answers nobody meanwhile: for five minutes, if the guest does not react.
func (c *Client) Stop(ctx context.Context, vm string) error {
	return c.run(ctx, call{vms: []string{vm}, args: []string{"stop", vm}, timeout: c.options.BootTimeout})
}

// ForceStop cuts a VM's power.
func (c *Client) ForceStop(ctx context.Context, vm string) error {
	return c.change(ctx, vm, "stop", "--force", vm)
}

// Purge removes one VM for good, in any state. ErrNotFound means that there is none and that none
// is on its way. ErrExists means that a launch is still fetching its image: try again later.
func (c *Client) Purge(ctx context.Context, vm string) error {
	err := c.change(ctx, vm, "delete", "--purge", vm)
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	// Of the commands that create nothing, only set tells those two cases apart.
	err = c.SetCPUs(ctx, vm, 1)
	if err == nil || errors.Is(err, ErrExists) || errors.Is(err, errNotStopped) {
		return &Error{Verb: "delete", Kind: ErrExists, Detail: vm + " is still being created"}
	}
	return err
}

// Mount shares an absolute host directory with a stopped VM from its next Start on. It succeeds if
// guestDir is a mount already. The VM must not be running: the daemon would then answer nobody while
// it installs a snap, and deadlock if the VM were deleted meanwhile.
func (c *Client) Mount(ctx context.Context, vm, hostDir, guestDir string) error {
	err := c.change(ctx, vm, "mount", hostDir, vm+":"+guestDir)
	if errors.Is(err, errMounted) {
		return nil
	}
	return err
}

// ResetMounts makes the next Start of a stopped VM bring its mounts back. From 1.16 the daemon takes
// them to be still active after any end but a gentle stop, and leaves their directories empty.
func (c *Client) ResetMounts(ctx context.Context, vm string) error {
	// For a stopped VM this does nothing else. stop ignores one, and umount fails on a dead mount.
	err := c.Suspend(ctx, vm)
	if errors.Is(err, errNoSuspend) { // The daemon resets the mounts before it asks the driver.
		return nil
	}
	return err
}

// Probe fails unless a guest takes logins. It never starts the VM.
func (c *Client) Probe(ctx context.Context, vm string) error {
	return c.change(ctx, vm, "transfer", vm+":/etc/passwd", "-")
}

// Exec runs a program as the guest's default user, in that user's home, and returns its stdout. It starts a VM
// that is stopped. The program must print under 4096 bytes, or the Windows client hangs.
func (c *Client) Exec(ctx context.Context, vm string, argv ...string) (string, error) {
	var stdout boundedBuffer
	// With a mapped directory, a shell would split and expand the arguments again.
	args := append([]string{"exec", "--no-map-working-directory", vm, "--"}, argv...)
	err := c.run(ctx, call{vms: []string{vm}, args: args, stdout: &stdout, timeout: c.options.Timeout})
	return stdout.String(), err
}

func (c *Client) change(ctx context.Context, vm string, args ...string) error {
	return c.run(ctx, call{vms: []string{vm}, args: args, timeout: c.options.Timeout})
}

// secondsPast keeps the daemon from giving up before we do, which leaves a VM Unknown for good.
func secondsPast(limit time.Duration) string { return strconv.Itoa(int(limit.Seconds()) + 1) }

// size rounds up to whole MiB.
func size(bytes int64) string {
	const mib = 1 << 20
	return strconv.FormatInt((bytes+mib-1)/mib, 10) + "M"
}
