package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"multipass-autoscaler/provider/marks"
)

// assertEvictions counts the pods that have been evicted since the run began.
type assertEvictions struct {
	bounds
	class string
	timing
}

func (a assertEvictions) counted() (selection, bounds) {
	return selection{kind: podKind, class: a.class}, a.bounds
}

func (a assertEvictions) run(ctx context.Context, r *runner) error {
	selected, _ := a.counted()
	return a.expectCount(ctx, a.bounds, func(ctx context.Context) (int, string, error) {
		pods, err := r.evictions.all(ctx)
		var names []string
		for _, pod := range pods {
			if selected.ofClass(pod) {
				names = append(names, fmt.Sprintf("%s from %s (%s)", pod.Name, pod.Spec.NodeName, marks.Eviction(pod)))
			}
		}
		slices.Sort(names)
		return len(names), fmt.Sprintf("%d: %.1000s", len(names), cmp.Or(strings.Join(names, ", "), "no pod was evicted")), err
	})
}

// evictions watches a namespace for the whole run, as an evicted pod is soon gone.
type evictions struct {
	list func(context.Context, metav1.ListOptions) (*corev1.PodList, error)

	mu sync.Mutex
	// present holds the pods that the watch has not yet seen deleted.
	present map[types.UID]bool
	// evicted holds nil for those that were evicted before the run.
	evicted map[types.UID]*corev1.Pod
}

func watchEvictions(ctx context.Context, client kubernetes.Interface, namespace string) (*evictions, error) {
	e := &evictions{list: client.CoreV1().Pods(namespace).List, present: map[types.UID]bool{}, evicted: map[types.UID]*corev1.Pod{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", namespace, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc:    func(object any, earlier bool) { e.see(object, earlier, true) },
			UpdateFunc: func(_, object any) { e.see(object, false, true) },
			DeleteFunc: func(object any) { e.see(object, false, false) },
		},
	})
	go informer.RunWithContext(ctx)
	patience, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if !cache.WaitForCacheSync(patience.Done(), informer.HasSynced) {
		return nil, fmt.Errorf("watching the pods for evictions: %w", patience.Err())
	}
	return e, nil
}

func (e *evictions) see(object any, earlier, present bool) {
	if missed, is := object.(cache.DeletedFinalStateUnknown); is {
		object = missed.Obj
	}
	pod := object.(*corev1.Pod)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.present[pod.UID] = true; !present {
		delete(e.present, pod.UID)
	}
	e.judge(pod, earlier)
}

func (e *evictions) judge(pod *corev1.Pod, earlier bool) {
	if _, known := e.evicted[pod.UID]; known || marks.Eviction(pod) == "" {
		return
	}
	if e.evicted[pod.UID] = pod; earlier {
		e.evicted[pod.UID] = nil
	}
}

// all first lets the watch catch up, so that it misses no pod that has just gone.
func (e *evictions) all(ctx context.Context) (pods []*corev1.Pod, err error) {
	e.mu.Lock()
	awaited := maps.Clone(e.present)
	e.mu.Unlock()
	now, err := e.list(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval/10, requestTimeout, true, func(context.Context) (bool, error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		for i := range now.Items {
			e.judge(&now.Items[i], false)
			delete(awaited, now.Items[i].UID)
		}
		maps.DeleteFunc(awaited, func(uid types.UID, _ bool) bool { return !e.present[uid] })
		pods = slices.DeleteFunc(slices.Collect(maps.Values(e.evicted)), func(pod *corev1.Pod) bool { return pod == nil })
		return len(awaited) == 0, nil
	})
	return pods, err
}
