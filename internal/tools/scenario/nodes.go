package scenario

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/pace"
)

// fakeNodes are the fake nodes of one owner. They treat pods as those of nodus do.
type fakeNodes struct {
	fleet *fakenode.Fleet
	owner owner
	guard guard
	// created counts the nodes of each class, deleted ones included.
	created map[string]int
	// classOf holds the class of every node that was made, by its name.
	classOf map[string]string
}

// startFakeNodes needs the caller to stop the fleet before the footprint is undone.
func (f *footprint) startFakeNodes(ctx context.Context, speed pace.Speed) (*fakeNodes, error) {
	// The guard's pod comes first and goes last, as the scheduler learns of pods and of nodes separately.
	owner, guard := f.owner, newGuard(f.client, f.owner)
	if err := f.journal.note(change{Guard: guard.name}); err != nil {
		return nil, err
	}
	if err := guard.createPod(ctx); err != nil {
		return nil, err
	}
	fleet, err := fakenode.Start(ctx, f.client, fakenode.Options{
		Runs: func(pod *corev1.Pod) bool { return owner.owns(&pod.Spec) },
		// On average, this is how long a pod waits for the next tick of nodus.
		StartDelay:     fakenode.Tick / 2,
		DefaultRunTime: time.Second,
		Speed:          speed,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := fleet.Register(ctx, guard.node()); err != nil {
		fleet.Stop()
		return nil, err
	}
	return &fakeNodes{fleet: fleet, owner: owner, guard: guard, created: map[string]int{}, classOf: map[string]string{}}, nil
}

func (f *fakeNodes) create(ctx context.Context, class nodeClass, count int) error {
	first := f.created[class.Name]
	f.created[class.Name] += count
	var mu sync.Mutex
	return forEach(ctx, count, func(ctx context.Context, i int) error {
		node := class.node(first + i)
		node.Labels[f.owner.Key], node.Labels[guardLabel] = f.owner.Value, f.guard.name
		node.Spec.Taints = []corev1.Taint{corev1.Taint(f.owner)}
		err := f.fleet.Register(ctx, node)
		if apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%w: rename the class, or if a killed run left its nodes, run `scenario clean`", err)
		}
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		f.classOf[node.Name] = strings.ToLower(class.Name)
		return nil
	})
}

// names returns the nodes of a class, or all for "", in order. It leaves out the deleted ones.
func (f *fakeNodes) names(class string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.classOf)), func(name string) bool {
		return !f.fleet.IsUp(name) || class != "" && f.classOf[name] != class
	})
}

func (f *fakeNodes) delete(ctx context.Context, names []string) error {
	return forEach(ctx, len(names), func(ctx context.Context, i int) error { return f.fleet.Delete(ctx, names[i]) })
}

// made reports whether a node is one of these, or was until it was deleted.
func (f *fakeNodes) made(name string) bool { return f.classOf[name] != "" }

type createNodes batch

func (c createNodes) run(ctx context.Context, r *runner) error {
	return r.nodes.create(ctx, r.scenario.classes.nodes[c.class], c.count)
}

type deleteNodes batch

func (d deleteNodes) run(ctx context.Context, r *runner) error {
	names := r.nodes.names(d.class)
	if len(names) < d.count {
		return fmt.Errorf(tooFew, len(names))
	}
	return r.nodes.delete(ctx, names[:d.count])
}
