package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Consent is what a user allows a removal to do.
type Consent struct {
	LoseData        bool
	OverrideBudgets bool
	// OwnPods is a label selector for the pods that the caller made, and may lose.
	OwnPods string
}

// evidence is what the cluster holds on each node, or why that is not known. Every removal that names no
// node goes by it. The autoscaler's do not, as it has its own rules.
type evidence struct {
	workloads map[string]Workload
	err       error
}

var errNotAttached = errors.New("the provider has not reached the cluster yet")

func (p *Provider) gatherEvidence(ctx context.Context, ownPods string) evidence {
	p.mu.Lock()
	cluster := p.cluster
	p.mu.Unlock()
	if cluster == nil {
		return evidence{err: errNotAttached}
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeouts().Glance())
	defer cancel()
	workloads, err := cluster.Workloads(ctx, ownPods)
	return evidence{workloads, err}
}

// mayHavePods reports whether the instance's VM may ever have been a node.
func (p *Provider) mayHavePods(in *instance) bool {
	m := p.vms.get(in.Machine)
	return m != nil && m.Exposed && !m.Doomed
}

// losses names what would end with an instance.
func (p *Provider) losses(in *instance, e evidence) (names []string) {
	for _, data := range e.workloads[in.Machine].Data {
		if p.mayHavePods(in) && !p.vms.get(in.Machine).shares(data.HostPath) {
			names = append(names, data.Holder)
		}
	}
	return slices.Compact(names)
}

// shares reports whether a guest's path is on the host, and so outlives the VM.
func (m *machine) shares(guestPath string) bool {
	for _, guestDir := range m.Mounts {
		if len(m.MountErrors) == 0 && strings.HasPrefix(guestPath+"/", strings.TrimSuffix(guestDir, "/")+"/") {
			return true
		}
	}
	return false
}

// guard refuses to remove instances that hold data, and those of which it cannot tell.
func (p *Provider) guard(victims []*instance, e evidence, consent Consent) error {
	if consent.LoseData || !slices.ContainsFunc(victims, p.mayHavePods) {
		return nil
	}
	if e.err != nil {
		return fmt.Errorf("cannot tell whether the nodes hold local data: %w; try again, or add --lose-data", e.err)
	}
	var holders []string
	for _, in := range victims {
		if names := p.losses(in, e); len(names) > 0 {
			holders = append(holders, fmt.Sprintf("%s (%s)", in.Machine, strings.Join(names, ", ")))
		}
	}
	if len(holders) == 0 {
		return nil
	}
	return fmt.Errorf("%w: local data would be lost on %.1000s; choose a node with 'multipass-autoscaler node delete NAME', or add --lose-data",
		ErrInvalid, strings.Join(holders, ", "))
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
		if names := p.losses(in, e); len(names) > 0 {
			held[id] = names
		}
	}
	return held, nil
}
