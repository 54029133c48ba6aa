package load

import (
	"math"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubectl/pkg/util/podutils"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"multipass-autoscaler/provider/marks"
)

const byWorkload = "workload"

// usage knows the workloads and their pods.
type usage struct {
	// workloads holds the metadata of each kind's objects.
	workloads map[string]cache.GenericLister
	pods      cache.Indexer
	nodeIsUp  func(name string) bool
}

type workload struct{ kind, namespace, name string }

func workloadOf(pod *corev1.Pod) workload {
	kind, name := marks.Workload(pod)
	return workload{kind, pod.Namespace, name}
}

func (w workload) key() string { return w.kind + "/" + w.namespace + "/" + w.name }

func podIndexers() cache.Indexers {
	return cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
		byWorkload:           func(pod any) ([]string, error) { return []string{workloadOf(pod.(*corev1.Pod)).key()}, nil },
	}
}

// list leaves out the pods of a workload that has no load, so that its HPA changes nothing.
func (u usage) list(namespace string, wanted func(*corev1.Pod) bool) []metrics.PodMetrics {
	asked := map[workload]bool{}
	_ = cache.ListAllByNamespace(u.pods, namespace, labels.Everything(), func(object any) { // A cache does not fail.
		if pod := object.(*corev1.Pod); wanted(pod) {
			asked[workloadOf(pod)] = true
		}
	})
	items, now := []metrics.PodMetrics{}, time.Now()
	for w := range asked {
		totals, ready := u.totalsOf(w, now), u.readyPods(w)
		for _, pod := range ready {
			if len(totals) > 0 && wanted(pod) {
				items = append(items, describe(pod, totals, len(ready), now))
			}
		}
	}
	return items
}

func (u usage) totalsOf(w workload, now time.Time) map[corev1.ResourceName]int64 {
	lister, takesLoad := u.workloads[w.kind]
	if !takesLoad {
		return nil
	}
	object, err := lister.ByNamespace(w.namespace).Get(w.name)
	if err != nil { // Its pods have outlived it.
		return nil
	}
	totals := map[corev1.ResourceName]int64{}
	for _, name := range Resources() {
		text, has := object.(*metav1.PartialObjectMetadata).Annotations[Annotation(name)]
		if !has {
			continue
		}
		if load, err := Parse(text); err != nil {
			glog.Warningf("%s/%s has no metrics, as its annotation %s is wrong: %v", w.namespace, w.name, Annotation(name), err)
		} else {
			totals[name] = load.MilliAt(now)
		}
	}
	return totals
}

func (u usage) readyPods(w workload) (ready []*corev1.Pod) {
	objects, _ := u.pods.ByIndex(byWorkload, w.key()) // The index exists.
	for _, object := range objects {
		if pod := object.(*corev1.Pod); podutils.IsPodReady(pod) && pod.DeletionTimestamp == nil && u.nodeIsUp(pod.Spec.NodeName) {
			ready = append(ready, pod)
		}
	}
	return ready
}

// describe divides a pod's share among its containers as their requests are.
func describe(pod *corev1.Pod, totals map[corev1.ResourceName]int64, sharers int, now time.Time) metrics.PodMetrics {
	described := metrics.PodMetrics{Name: pod.Name, Namespace: pod.Namespace, Labels: pod.Labels, Timestamp: metav1.NewTime(now)}
	for i := range pod.Spec.Containers {
		used := corev1.ResourceList{}
		// An HPA does not scale down while it lacks one of its metrics, so a resource with no load shows as unused.
		for _, name := range Resources() {
			share := float64(totals[name]) / float64(sharers) * partOf(pod.Spec.Containers, i, name)
			used[name] = *resource.NewMilliQuantity(int64(math.Round(share)), resource.DecimalSI)
		}
		described.Containers = append(described.Containers, metrics.ContainerMetrics{Name: pod.Spec.Containers[i].Name, Usage: used})
	}
	return described
}

func partOf(containers []corev1.Container, index int, name corev1.ResourceName) float64 {
	request := func(i int) float64 { return containers[i].Resources.Requests.Name(name, "").AsApproximateFloat64() }
	var all float64
	for i := range containers {
		all += request(i)
	}
	if all == 0 {
		return 1 / float64(len(containers))
	}
	return request(index) / all
}
