package provider

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/marks"
)

const watchLag = 250 * time.Millisecond

type fakeCluster struct{ *process }

// request is one call to the API server, which says nothing while it is away.
func (f fakeCluster) request(ctx context.Context, effect func()) error {
	var away, killed bool
	f.locked(func() {
		if killed, away = !f.alive(), f.apiDown; !killed && !away {
			effect()
			killed = !f.alive()
		}
	})
	if killed {
		return errKilled
	}
	if away {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (f fakeCluster) UID() string { return f.uid }

func (fakeCluster) Reserved() blueprint.Reserved { return blueprint.DefaultReserved() }

func (fakeCluster) Version() string { return "1.36.8" }

func (f fakeCluster) Watch(ctx context.Context, changed func(string, *corev1.Node)) error {
	watch(ctx, f, func() map[string]*corev1.Node { return maps.Clone(f.nodes) }, changed)
	return nil
}

// WatchClaims names each volume as its Node.
func (f fakeCluster) WatchClaims(ctx context.Context, changed func(string, *Claim)) error {
	watch(ctx, f, func() map[string]string {
		claims := map[string]string{}
		for node, workload := range f.workloads {
			if len(workload.Data) > 0 && strings.HasPrefix(workload.Data[0].Holder, ClaimPrefix) {
				claims[node] = workload.Data[0].Holder
			}
		}
		return claims
	}, func(node, holder string) {
		if holder == "" {
			changed(node, nil)
		} else {
			changed(node, &Claim{Holder: holder, Nodes: []string{node}})
		}
	})
	return nil
}

func watch[V comparable](ctx context.Context, f fakeCluster, list func() map[string]V, changed func(string, V)) {
	var told map[string]V
	catchUp := func() {
		current := told
		f.locked(func() {
			if told == nil || !f.apiDown && !f.watchStalled {
				current = list()
			}
		})
		for name, value := range current {
			if told[name] != value {
				changed(name, value)
			}
		}
		for name := range told {
			if none, exists := current[name]; !exists {
				changed(name, none)
			}
		}
		told = current
	}
	catchUp()
	f.background.Go(func() {
		for sleep(ctx, watchLag) == nil {
			catchUp()
		}
	})
}

func (f fakeCluster) Node(ctx context.Context, name string) (node *corev1.Node, err error) {
	err = f.request(ctx, func() { node = f.nodes[name] })
	return node, err
}

func (f fakeCluster) EditNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	return f.request(ctx, func() {
		waited := marks.Unadmitted(f.nodes[name])
		if f.editNode(name, edit); waited && !marks.Unadmitted(f.nodes[name]) && f.vms[name] != nil && !f.vms[name].confirmed {
			f.violate("promise 8: %s takes pods, and nothing has checked its network and mounts", name)
		}
	})
}

func (f fakeCluster) Drain(ctx context.Context, name string, force bool) error {
	var blocked bool
	err := f.request(ctx, func() {
		f.calls = append(f.calls, "drain "+name)
		f.editNode(name, func(node *corev1.Node) { node.Spec.Unschedulable = true })
		blocked = f.nodes[name] != nil && f.budgeted[name] && !force
	})
	if blocked {
		<-ctx.Done()
		return errors.New("waiting for pod default/db (held by PodDisruptionBudget db)")
	}
	return err
}

func (f fakeCluster) DeleteNode(ctx context.Context, name string) error {
	return f.request(ctx, func() {
		if vm := f.vms[name]; vm != nil && vm.registration != nil && vm.registration.ProviderID != "" && !f.deferred[name] {
			f.violate("deleted the Node %s while its VM exists", name)
		}
		delete(f.nodes, name)
	})
}

func (f fakeCluster) Workloads(ctx context.Context, _ string) (workloads map[string]Workload, err error) {
	err = f.request(ctx, func() { workloads = maps.Clone(f.workloads) })
	return workloads, err
}

func (f fakeCluster) DNSAddress(ctx context.Context) (string, error) {
	return "10.96.0.10", f.request(ctx, func() {})
}

func (f fakeCluster) Invite(ctx context.Context, vm string) (Invitation, error) {
	return Invitation{Token: fakeToken}, f.request(ctx, func() { f.tokens[vm] = true })
}

func (f fakeCluster) Revoke(ctx context.Context, vm string) error {
	return f.request(ctx, func() { delete(f.tokens, vm) })
}
