package flame

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/golang/glog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/guestshell"
	"multipass-autoscaler/internal/kubeadm"
	"multipass-autoscaler/provider"
)

const (
	// holdLabel marks the Nodes on which we, and not their owner, have disabled scale-down.
	holdLabel = "multipass-autoscaler.io/profiling"
)

// VMs is the provider's end of a profile on one of our own nodes. Keeping the autoscaler off the
// node is its job, so that a command that is killed leaves no mark.
type VMs struct {
	Guests guestshell.Guests
	client atomic.Pointer[kubernetes.Clientset]
}

// Attach connects to the cluster, and frees the Nodes that a provider held when it was killed.
func (v *VMs) Attach(ctx context.Context, cluster *rest.Config) error {
	client, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return err
	}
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
	err = v.Guests.Open(ctx, node, func(ctx context.Context, shell guestshell.Shell) error {
		current, err := client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if current.Annotations[provider.ScaleDownDisabled] != "true" || current.Labels[holdLabel] != "" {
			defer release(ctx, client, node)
			if err := setHold(ctx, client, node, "true"); err != nil {
				return fmt.Errorf("keeping the autoscaler off %s: %w", node, err)
			}
		}
		output, err = shell(ctx, kubeadm.Script{Name: "flame", Body: script, Args: args, Stdin: bytes.NewReader(stdin)})
		return err
	})
	return output, err
}

func release(ctx context.Context, client kubernetes.Interface, node string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if err := setHold(ctx, client, node, nil); err != nil {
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
