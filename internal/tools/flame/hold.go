package flame

import (
	"context"
	"fmt"
	"sync"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"multipass-autoscaler/provider/marks"
)

// holdLabel marks the Nodes on which we, and not their owner, have disabled scale-down.
const holdLabel = "multipass-autoscaler.io/profiling"

// Holds keeps the autoscaler off the nodes that are being profiled. It runs in the provider, so that
// a command that is killed leaves no mark.
type Holds struct {
	nodes corev1client.NodeInterface

	mu sync.Mutex
	// profiles counts those under way on each node.
	profiles map[string]int
}

// NewHolds first frees the Nodes that a provider held when it was killed.
func NewHolds(ctx context.Context, nodes corev1client.NodeInterface) *Holds {
	h := &Holds{nodes: nodes, profiles: map[string]int{}}
	held, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: holdLabel})
	if err != nil {
		glog.Warningf("Looking for Nodes that a profile still holds: %v", err)
		return h
	}
	for _, node := range held.Items {
		h.free(ctx, node.Name)
	}
	return h
}

// During keeps a node from being scaled down while profile runs.
func (h *Holds) During(ctx context.Context, node string, profile func() error) error {
	defer h.leave(ctx, node)
	if err := h.enter(ctx, node); err != nil {
		return fmt.Errorf("keeping the autoscaler off %s: %w", node, err)
	}
	return profile()
}

func (h *Holds) enter(ctx context.Context, name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.profiles[name]++
	return h.edit(ctx, name, func(node *corev1.Node) {
		if marks.DisableScaleDown(node) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, holdLabel, "true")
		}
	})
}

func (h *Holds) leave(ctx context.Context, name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.profiles[name]--
	if h.profiles[name] == 0 {
		delete(h.profiles, name)
		h.free(ctx, name)
	}
}

func (h *Holds) free(ctx context.Context, name string) {
	err := h.edit(ctx, name, func(node *corev1.Node) {
		if metav1.HasLabel(node.ObjectMeta, holdLabel) {
			delete(node.Annotations, marks.ScaleDownDisabled)
			delete(node.Labels, holdLabel)
		}
	})
	if err != nil && !apierrors.IsNotFound(err) {
		glog.Warningf("%s cannot be scaled down until its annotation %s is removed: %v", name, marks.ScaleDownDisabled, err)
	}
}

// edit outlasts ctx: a request that is abandoned could still set the hold, after we have removed it.
func (h *Holds) edit(ctx context.Context, name string, change func(*corev1.Node)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := h.nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(node)
		_, err = h.nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}
