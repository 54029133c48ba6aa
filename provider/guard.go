package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"multipass-autoscaler/provider/lifecycle"
)

// Consent is what a user allows a removal to do.
type Consent struct {
	LoseData        bool
	OverrideBudgets bool
	// OwnPods is a label selector for the pods that the caller made, and may lose.
	OwnPods string
}

// evidence is what the cluster holds on each node, or why that is not known. Every removal that names no
// node goes by it. The autoscaler's do not, as it has its own rules. Its methods need the lock.
type evidence struct {
	*ledger
	workloads map[string]Workload
	err       error
}

func (p *Provider) gatherEvidence(ctx context.Context, ownPods string) evidence {
	var cluster Cluster
	p.read(func() { cluster = p.cluster })
	if cluster == nil {
		return evidence{ledger: p.ledger, err: errors.New("the provider has not reached the cluster yet")}
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Glance())
	defer cancel()
	workloads, err := cluster.Workloads(ctx, ownPods)
	return evidence{p.ledger, workloads, err}
}

// mayHavePods reports whether the instance's VM may ever have been a node.
func (e evidence) mayHavePods(in *instance) bool {
	m := e.machines.get(in.Machine)
	return m != nil && m.Owes.Node && m.State != lifecycle.Removing
}

// losses names what would end with an instance.
func (e evidence) losses(in *instance) (names []string) {
	for _, data := range e.workloads[in.Machine].Data {
		if e.mayHavePods(in) && !isOnHost(data.HostPath, e.machines.get(in.Machine)) {
			names = append(names, data.Holder)
		}
	}
	return slices.Compact(names)
}

// isOnHost reports whether a guest's path is in a mount, and so outlives the VM.
func isOnHost(guestPath string, m *lifecycle.Machine) bool {
	for _, guestDir := range m.Mounts {
		if len(m.MountErrors) == 0 && strings.HasPrefix(guestPath+"/", strings.TrimSuffix(guestDir, "/")+"/") {
			return true
		}
	}
	return false
}

// guard refuses to remove instances that hold data, and those of which it cannot tell.
func (e evidence) guard(consent Consent, victims ...*instance) error {
	if consent.LoseData || !slices.ContainsFunc(victims, e.mayHavePods) {
		return nil
	}
	if e.err != nil {
		return fmt.Errorf("cannot tell whether the nodes hold local data: %w; try again, or add --lose-data", e.err)
	}
	var holders []string
	for _, in := range victims {
		if names := e.losses(in); len(names) > 0 {
			holders = append(holders, fmt.Sprintf("%s (%s)", in.Machine, strings.Join(names, ", ")))
		}
	}
	if len(holders) == 0 {
		return nil
	}
	return fmt.Errorf("%w: local data would be lost on %.1000s; choose a node with 'multipass-autoscaler node delete NAME', or add --lose-data",
		ErrInvalid, strings.Join(holders, ", "))
}

// byExpendability orders instances by how little is lost with them. A stopped or held node is kept on
// purpose and may hold anything, so it comes after the running ones that hold no data.
func (e evidence) byExpendability(a, b *instance) int {
	order := []Phase{Failed, Pending, Joining, Running, Stopped}
	rank := func(in *instance) int {
		if e.hidden(in) {
			return len(order) - 1
		}
		return slices.Index(order, in.phase())
	}
	return cmp.Or(
		cmp.Compare(len(e.losses(a)), len(e.losses(b))),
		cmp.Compare(rank(a), rank(b)),
		cmp.Compare(e.workloads[a.Machine].Pods, e.workloads[b.Machine].Pods),
		cmp.Compare(b.Index, a.Index),
	)
}

// LocalData names, by provider ID, what would end with each node that holds something. It is for a caller
// that chooses nodes to remove by itself.
func (p *Provider) LocalData(ctx context.Context, ownPods string) (map[string][]string, error) {
	e := p.gatherEvidence(ctx, ownPods)
	if e.err != nil {
		return nil, fmt.Errorf("cannot tell whether the nodes hold local data: %w", e.err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	held := map[string][]string{}
	for id, in := range p.instances.rows {
		if names := e.losses(in); len(names) > 0 {
			held[id] = names
		}
	}
	return held, nil
}
