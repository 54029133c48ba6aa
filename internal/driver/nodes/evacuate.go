package nodes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/marks"
)

// Evacuate drains several Nodes, or none: if it fails, they take pods again, so that the user can still change
// their mind. One that is not Ready has no kubelet to wait for.
func (c *Cluster) Evacuate(ctx context.Context, names []string, force bool, timeouts config.Timeouts) error {
	cordonedByUs := make([]bool, len(names))
	each := func(ctx context.Context, limit time.Duration, do func(context.Context, int) error) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		failures := make([]error, len(names))
		var workers sync.WaitGroup
		for i, name := range names {
			workers.Go(func() {
				if err := do(ctx, i); err != nil {
					failures[i] = fmt.Errorf("%s: %w", name, err)
				}
			})
		}
		workers.Wait()
		return errors.Join(failures...)
	}
	// All are cordoned first, or a pod would move from one to the next.
	err := each(ctx, timeouts.Answer(), func(ctx context.Context, i int) error {
		return c.EditNode(ctx, names[i], func(node *corev1.Node) {
			cordonedByUs[i], node.Spec.Unschedulable = !node.Spec.Unschedulable, true
		})
	})
	if err == nil {
		err = each(ctx, timeouts.Step(), func(ctx context.Context, i int) error {
			if node, err := c.Node(ctx, names[i]); !marks.Ready(node) {
				return err
			}
			return c.Drain(ctx, names[i], force)
		})
	}
	if err == nil {
		return nil
	}
	return errors.Join(err, each(context.WithoutCancel(ctx), timeouts.Answer(), func(ctx context.Context, i int) error {
		if !cordonedByUs[i] {
			return nil
		}
		return c.EditNode(ctx, names[i], func(node *corev1.Node) { node.Spec.Unschedulable = false })
	}))
}
