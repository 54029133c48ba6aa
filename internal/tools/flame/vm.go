package flame

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/golang/glog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/provider"
)

const (
	// holdLabel marks the Nodes on which we, and not their owner, have disabled scale-down.
	holdLabel = "multipass-autoscaler.io/profiling"
	// holdOnly is the script that holds a node until it is cancelled, and leaves the VM free for others.
	holdOnly = ""
)

// VMs is the provider's end of a profile on one of our own nodes. Keeping the autoscaler off the
// node is its job, so that a command that is killed leaves no mark.
type VMs struct {
	Guests guestshell.Guests
	client atomic.Pointer[kubernetes.Clientset]

	mu sync.Mutex
	// users counts the calls under way on each node, and held has those nodes that we must release.
	users map[string]int
	held  map[string]bool
}

// Attach connects to the cluster, and frees the Nodes that a provider held when it was killed.
func (v *VMs) Attach(ctx context.Context, cluster *rest.Config) error {
	client, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return err
	}
	v.users, v.held = map[string]int{}, map[string]bool{}
	defer v.client.Store(client)
	held, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: holdLabel})
	if err != nil {
		glog.Warningf("Looking for Nodes that a profile still holds: %v", err)
		return nil
	}
	for _, node := range held.Items {
		release(ctx, client, node.Name)
	}
	return nil
}

// Run is a Shell on one of our nodes. The node is not scaled down meanwhile.
func (v *VMs) Run(ctx context.Context, node, script string, args []string, stdin []byte) (output []byte, err error) {
	client := v.client.Load()
	if client == nil {
		return nil, errors.New("the provider has not reached the cluster yet; try again in a moment")
	}
	defer v.leave(ctx, client, node)
	if err := v.enter(ctx, client, node); err != nil {
		return nil, fmt.Errorf("keeping the autoscaler off %s: %w", node, err)
	}
	if script == holdOnly {
		<-ctx.Done()
		return nil, nil
	}
	err = v.Guests.Open(ctx, node, func(ctx context.Context, shell guestshell.Shell) error {
		output, err = shell(ctx, kubeadm.Script{Name: "flame", Body: script, Args: args, Stdin: bytes.NewReader(stdin)})
		return err
	})
	return output, err
}

// enter disables scale-down, unless the node's owner has. The caller must leave, even after a failure.
func (v *VMs) enter(ctx context.Context, client kubernetes.Interface, node string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.users[node]++
	// A request that is abandoned could still set the hold, after we have removed it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	current, err := client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if err != nil || current.Annotations[provider.ScaleDownDisabled] == "true" && current.Labels[holdLabel] == "" {
		return err
	}
	v.held[node] = true
	return setHold(ctx, client, node, "true")
}

// leave ends our hold on a node with its last user.
func (v *VMs) leave(ctx context.Context, client kubernetes.Interface, node string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.users[node]--; v.users[node] > 0 {
		return
	}
	if v.held[node] {
		release(ctx, client, node)
	}
	delete(v.users, node)
	delete(v.held, node)
}

func release(ctx context.Context, client kubernetes.Interface, node string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if err := setHold(ctx, client, node, nil); err != nil && !apierrors.IsNotFound(err) {
		glog.Warningf("%s cannot be scaled down until its annotation %s is removed: %v", node, provider.ScaleDownDisabled, err)
	}
}

// setHold takes nil to remove the hold.
func setHold(ctx context.Context, client kubernetes.Interface, node string, value any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"labels":      map[string]any{holdLabel: value},
		"annotations": map[string]any{provider.ScaleDownDisabled: value},
	}})
	if err == nil {
		_, err = client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
