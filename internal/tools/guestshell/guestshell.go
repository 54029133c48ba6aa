// Package guestshell runs scripts on the nodes for a user, out of the way of the nodes' life cycle.
package guestshell

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

const (
	// markVariable is inherited by every process of a script, which is how abort.sh finds them.
	markVariable = "MULTIPASS_AUTOSCALER_SCRIPT"
	abortTimeout = 15 * time.Second
)

//go:embed abort.sh
var abortScript string

// VMs is the part of the provider that knows the VMs and lends them out.
type VMs interface {
	Status() provider.Status
	Changed() <-chan struct{}
	Use(ctx context.Context, vm string, use func(context.Context) error) error
}

// Runner runs a script as root in a VM and returns its standard output.
type Runner interface {
	Run(ctx context.Context, vm string, script guest.Script) ([]byte, error)
}

// Guests gives access to the VMs that are running nodes.
type Guests struct {
	VMs
	Runner Runner
}

// Node is a VM that is, or is becoming, part of the cluster.
type Node struct {
	Name, Group  string
	ControlPlane bool
	// phase is Running for the control plane, and Stopped for a node that is about to be.
	phase provider.Phase
	power lifecycle.Power
}

// Running is false for a node that is still joining: it is left alone, so that it is Ready no later.
func (n Node) Running() bool { return n.phase == provider.Running && n.power == lifecycle.PowerRunning }

// State is the phase of the node or, if that is running, the power of its VM.
func (n Node) State() string {
	if n.phase == provider.Running {
		return n.power.String()
	}
	return string(n.phase)
}

// mayComeBack is true for the powers from which a VM returns as it was, as after the host's sleep.
func (n Node) mayComeBack() bool {
	return n.phase == provider.Running && (n.power.Awake() || n.power == lifecycle.PowerSuspended)
}

func (n Node) stateError() error { return fmt.Errorf("node %s is %s", n.Name, n.State()) }

// Nodes lists the nodes by name.
func (g Guests) Nodes() []Node {
	status := g.Status()
	phases := make(map[string]provider.Phase, len(status.Instances))
	for _, instance := range status.Instances {
		phases[instance.Name] = instance.Phase
	}
	var nodes []Node
	for _, vm := range status.Machines {
		phase, isInstance := phases[vm.Name]
		node := Node{vm.Name, vm.Group, vm.Role == lifecycle.RoleControlPlane, cmp.Or(phase, provider.Running), vm.Power}
		if vm.Parked() {
			node.phase = provider.Stopped
		}
		if isInstance || node.ControlPlane {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// Node returns a node in the state absent for a name that is not ours.
func (g Guests) Node(name string) Node {
	for _, node := range g.Nodes() {
		if node.Name == name {
			return node
		}
	}
	return Node{Name: name, phase: provider.Running, power: lifecycle.PowerAbsent}
}

// Shell runs a script on one node. If ctx is cancelled, the script ends there too.
type Shell func(ctx context.Context, script guest.Script) ([]byte, error)

// Open lends a node out for as long as it runs, so that no script holds up its stop or deletion.
func (g Guests) Open(ctx context.Context, name string, use func(context.Context, Shell) error) error {
	return g.Use(ctx, name, func(ctx context.Context) error {
		// It may have changed while we waited, and a command would undo a shutdown.
		if node := g.Node(name); !node.Running() {
			return node.stateError()
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go func() { cancel(g.awaitEnd(ctx, name)) }()
		err := use(ctx, func(ctx context.Context, script guest.Script) ([]byte, error) { return g.run(ctx, name, script) })
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

func (g Guests) awaitEnd(ctx context.Context, name string) error {
	for {
		changed := g.Changed()
		if node := g.Node(name); !node.mayComeBack() {
			return node.stateError()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (g Guests) run(ctx context.Context, node string, script guest.Script) ([]byte, error) {
	mark := rand.Text()
	script.Env = map[string]string{markVariable: mark}
	output, err := g.Runner.Run(ctx, node, script)
	// The guest knows of a deadline, but a script runs on when its session is closed.
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		if _, err := g.Runner.Run(ctx, node, guest.Script{Name: "abort", Body: abortScript, Args: []string{markVariable + "=" + mark}}); err != nil {
			glog.Warningf("%s may run on in %s until its timeout: %v", script.Name, node, err)
		}
	}
	return output, err
}
