package multipass

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Version holds the releases of the program and of its daemon, such as "1.16.3+mac".
type Version struct {
	Client string `json:"multipass"`
	// Daemon is empty if the daemon is down or does not trust this user.
	Daemon string `json:"multipassd"`
}

// AtLeast compares the daemon's release.
func (v Version) AtLeast(major, minor int) bool {
	var gotMajor, gotMinor int
	if _, err := fmt.Sscanf(v.Daemon, "%d.%d", &gotMajor, &gotMinor); err != nil {
		return false
	}
	return gotMajor > major || gotMajor == major && gotMinor >= minor
}

// Supported reports whether the daemon is 1.14 or newer, and so can cut a VM's power.
func (v Version) Supported() bool { return v.AtLeast(1, 14) }

// CanClone reports whether Clone works with a driver.
func (v Version) CanClone(driver string) bool {
	return v.AtLeast(1, 15) && driver != "lxd" && driver != "libvirt"
}

// CheckSuspend refuses a driver with which Suspend does not work.
func CheckSuspend(driver string) error {
	if driver == "lxd" || driver == "applevz" {
		return &Error{Verb: "suspend", Kind: errNoSuspend, Detail: "the driver " + driver + " cannot suspend a VM"}
	}
	return nil
}

// SuspendsWell reports whether a driver's guests have been seen to join a cluster after Suspend and Start.
func SuspendsWell(driver string) bool { return driver == "qemu" }

// ForgetsShutdown reports whether a driver starts a VM again at the host's next boot unless Stop or
// ForceStop was what ended it.
func ForgetsShutdown(driver string) bool { return driver == "hyperv" }

// CheckBridge refuses a driver whose guests have no network in common, unless they are bridged to one.
func CheckBridge(driver, network string) error {
	if driver == "virtualbox" && network == "" {
		return &Error{Verb: "get", Kind: errNoBridge}
	}
	return nil
}

// Predecessor returns the driver, if any, whose VMs Multipass migrates to this one.
func Predecessor(driver string) string {
	if driver == "hcs" {
		return "hyperv"
	}
	return ""
}

// Version succeeds even without the daemon. Driver's error says why that does not answer.
func (c *Client) Version(ctx context.Context) (Version, error) {
	output, err := c.query(ctx, "version", "--format", "json")
	if err != nil {
		return Version{}, err
	}
	var version Version
	if json.Unmarshal([]byte(output), &version) != nil || version.Client == "" {
		return Version{}, unexpected("version", output)
	}
	return version, nil
}

var driverName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

// Driver names the hypervisor in use. Each has its own set of VMs.
func (c *Client) Driver(ctx context.Context) (string, error) {
	output, err := c.query(ctx, "get", "local.driver")
	if err != nil {
		return "", err
	}
	driver := strings.TrimSpace(output)
	if !driverName.MatchString(driver) {
		return "", unexpected("get", output)
	}
	return driver, nil
}

// State is what Multipass calls a VM's state.
type State string

// The states in which a VM rests. There are others, and new releases add more.
const (
	// Running means that SSH answered once, not that the guest has booted or still responds.
	Running   State = "Running"
	Stopped   State = "Stopped"
	Suspended State = "Suspended"
	Deleted   State = "Deleted"
	// Unavailable is a VM that is off because its zone is disabled.
	Unavailable State = "Unavailable"
)

// List returns the state of every VM, except those whose image is still being fetched.
func (c *Client) List(ctx context.Context) (map[string]State, error) {
	// Without --no-ipv4 the daemon logs in to every guest, and hangs on one that is frozen.
	output, err := c.query(ctx, "list", "--no-ipv4", "--format", "json")
	if err != nil {
		return nil, err
	}
	return parseList(output)
}

// parseList refuses anything that could make a VM seem gone when it is not.
func parseList(output string) (map[string]State, error) {
	var listing struct {
		List []struct {
			Name  string `json:"name"`
			State State  `json:"state"`
		} `json:"list"`
	}
	if json.Unmarshal([]byte(output), &listing) != nil || listing.List == nil {
		return nil, unexpected("list", output)
	}
	states := make(map[string]State, len(listing.List))
	for _, vm := range listing.List {
		if _, repeated := states[vm.Name]; repeated || vm.Name == "" {
			return nil, unexpected("list", output)
		}
		states[vm.Name] = vm.State
	}
	return states, nil
}

func unexpected(verb, output string) error {
	return &Error{Verb: verb, Detail: fmt.Sprintf("unexpected output %.100q", output)}
}
