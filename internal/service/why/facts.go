package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/provider"
)

// Facts is all that an answer is made from.
type Facts struct {
	Now time.Time
	Objects
	Groups     []provider.Prospect
	Instances  []provider.InstanceStatus
	Autoscaler Autoscaler
	// Events may be left out.
	Events []corev1.Event
}

// Autoscaler is what is known of the autoscaler.
type Autoscaler struct {
	autoscaler.Settings
	autoscaler.Metrics
	Status autoscaler.Status
	// LastCall is zero if it has never called, and Ended is set if it has said goodbye since.
	LastCall time.Time
	Ended    bool
	// Added and Removed hold when it last changed each group.
	Added, Removed map[string]time.Time
}

// Objects is one reading of the cluster.
type Objects struct {
	Pods       *corev1.PodList
	Nodes      *corev1.NodeList
	Namespaces *corev1.NamespaceList
	Claims     *corev1.PersistentVolumeClaimList
	Volumes    *corev1.PersistentVolumeList
	Classes    *storagev1.StorageClassList
	Budgets    *policyv1.PodDisruptionBudgetList
	DaemonSets *appsv1.DaemonSetList
}

// Read lists each kind once, whatever the size of the cluster.
func Read(ctx context.Context, client kubernetes.Interface) (Objects, error) {
	var o Objects
	lists, ctx := errgroup.WithContext(ctx)
	core := client.CoreV1()
	lists.Go(listing(ctx, &o.Pods, core.Pods("").List))
	lists.Go(listing(ctx, &o.Nodes, core.Nodes().List))
	lists.Go(listing(ctx, &o.Namespaces, core.Namespaces().List))
	lists.Go(listing(ctx, &o.Claims, core.PersistentVolumeClaims("").List))
	lists.Go(listing(ctx, &o.Volumes, core.PersistentVolumes().List))
	lists.Go(listing(ctx, &o.Classes, client.StorageV1().StorageClasses().List))
	lists.Go(listing(ctx, &o.Budgets, client.PolicyV1().PodDisruptionBudgets("").List))
	lists.Go(listing(ctx, &o.DaemonSets, client.AppsV1().DaemonSets("").List))
	if err := lists.Wait(); err != nil {
		return Objects{}, fmt.Errorf("reading the cluster: %w", err)
	}
	return o, nil
}

func listing[List any](ctx context.Context, into *List, list func(context.Context, metav1.ListOptions) (List, error)) func() error {
	return func() (err error) {
		*into, err = list(ctx, metav1.ListOptions{})
		return err
	}
}

// ReadEvents returns the autoscaler's about pods. It is apart from Read because it can be slow: the API server has no cache of Events.
func ReadEvents(ctx context.Context, client kubernetes.Interface, namespace string) ([]corev1.Event, error) {
	events, err := client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "source=cluster-autoscaler,involvedObject.kind=Pod"})
	if err != nil {
		return nil, err
	}
	return events.Items, nil
}

// AutoscalerArgs returns the command line of the autoscaler, if it runs in a pod.
func (o *Objects) AutoscalerArgs() ([]string, bool) {
	if _, container := autoscaler.Find(o.Pods.Items); container != nil {
		return slices.Concat(container.Command, container.Args), true
	}
	return nil, false
}
