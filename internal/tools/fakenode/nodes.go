package fakenode

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"multipass-autoscaler/provider/marks"
)

// A node renews its Lease after one to two intervals. The controller manager allows 40 s or more.
const (
	leaseInterval = 15 * time.Second
	leaseSeconds  = 40
)

// Register creates a Node that is Ready, and keeps it so. It fails if the name is taken.
func (f *Fleet) Register(ctx context.Context, node *corev1.Node) error {
	node = node.DeepCopy()
	node.Status.Conditions = []corev1.NodeCondition{readyCondition(true)}
	created, err := f.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return f.goLive(created)
}

// Resume makes an existing Node Ready again, as a kubelet does when its machine has booted.
func (f *Fleet) Resume(ctx context.Context, name string) error {
	node, err := f.report(ctx, name, true)
	if err != nil {
		return err
	}
	return f.goLive(node)
}

// ShutDown abandons a Node and reports it not Ready, as a kubelet does in a graceful shutdown.
func (f *Fleet) ShutDown(ctx context.Context, name string) error {
	f.Abandon(name)
	_, err := f.report(ctx, name, false)
	return ignoreNotFound(err)
}

// Abandon ends a Node's heartbeats and the care of its pods, as a power cut would.
func (f *Fleet) Abandon(name string) { f.live.Delete(name) }

// IsUp reports whether the fleet plays the kubelet of a Node.
func (f *Fleet) IsUp(name string) bool {
	_, live := f.live.Load(name)
	return live
}

// Delete removes a Node that is up, and its Lease too, as the cluster may have no garbage collector.
// It spares another Node that has taken the name since.
func (f *Fleet) Delete(ctx context.Context, name string) error {
	uid, live := f.live.Load(name)
	if !live {
		return nil
	}
	err := Delete(ctx, f.client, name, uid.(types.UID))
	if err == nil {
		f.Abandon(name)
	}
	return err
}

// Delete removes a fake Node and its Lease, unless another Node has taken the name.
func Delete(ctx context.Context, client kubernetes.Interface, name string, uid types.UID) error {
	err := client.CoreV1().Nodes().Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(uid)))
	if apierrors.IsConflict(err) {
		return nil
	} else if ignoreNotFound(err) != nil {
		return err
	}
	return ignoreNotFound(client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(ctx, name, metav1.DeleteOptions{}))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (f *Fleet) goLive(node *corev1.Node) error {
	f.live.Store(node.Name, node.UID)
	f.nodeQueue.AddAfter(node.Name, wait.Jitter(leaseInterval, 1))

	pods, err := f.pods.GetIndexer().IndexKeys(byNode, node.Name)
	for _, pod := range pods {
		f.podQueue.Add(pod)
	}
	return err
}

// nodeHandler notices a Node that the controller manager gave up on, as it does when the host sleeps.
func (f *Fleet) nodeHandler() cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		if node := object.(*corev1.Node); !marks.Ready(node) {
			f.nodeQueue.Add(node.Name)
		}
	}}
}

func (f *Fleet) heartbeat(ctx context.Context, name string) error {
	object, exists, err := f.nodes.GetStore().GetByKey(name)
	uid, live := f.live.Load(name)
	if !live {
		return nil
	}
	f.nodeQueue.AddAfter(name, wait.Jitter(leaseInterval, 1))
	if err != nil || !exists || object.(*corev1.Node).UID != uid {
		return err
	}
	node := object.(*corev1.Node)
	if err := f.renewLease(ctx, node); err != nil || marks.Ready(node) {
		return err
	}
	// An update fails if the Node has changed since, so it cannot undo a ShutDown.
	node = node.DeepCopy()
	node.Status.Conditions = []corev1.NodeCondition{readyCondition(true)}
	_, err = f.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

// renewLease creates the Lease too, if there is none.
func (f *Fleet) renewLease(ctx context.Context, node *corev1.Node) error {
	owner := metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(node.Name).WithUID(node.UID)
	spec := coordinationapply.LeaseSpec().WithHolderIdentity(node.Name).WithLeaseDurationSeconds(leaseSeconds).WithRenewTime(metav1.NowMicro())
	lease := coordinationapply.Lease(node.Name, corev1.NamespaceNodeLease).WithOwnerReferences(owner).WithSpec(spec)
	_, err := f.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "fake-kubelet", Force: true})
	return err
}

func (f *Fleet) report(ctx context.Context, name string, ready bool) (*corev1.Node, error) {
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": []corev1.NodeCondition{readyCondition(ready)}}})
	if err != nil {
		return nil, err
	}
	return f.client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
}

func readyCondition(ready bool) corev1.NodeCondition {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "the kubelet is simulated",
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	if !ready {
		condition.Status, condition.Reason = corev1.ConditionFalse, "KubeletNotReady"
	}
	return condition
}
