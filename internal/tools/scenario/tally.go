package scenario

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"multipass-autoscaler/provider/marks"
)

// tally counts some pods or nodes by state. It starts from a list of its own, where a shared cache
// could still lack what the step before has just written.
type tally struct {
	source *cache.ListWatch
	member func(metav1.Object) bool

	states map[string]string
	counts map[string]int
}

func (r *runner) newTally(kind string, member func(metav1.Object) bool) *tally {
	namespace := r.Namespace
	if kind == nodeKind {
		namespace = metav1.NamespaceNone
	}
	return &tally{source: cache.NewListWatchFromClient(r.client.CoreV1().RESTClient(), kind+"s", namespace, fields.Everything()), member: member}
}

// inClass matches everything for "". A node group is a class of nodes.
func inClass(class string) func(metav1.Object) bool {
	return func(object metav1.Object) bool {
		labels := object.GetLabels()
		return class == "" || strings.EqualFold(labels[classLabel], class) || labels[marks.GroupLabel] == class
	}
}

// count returns the number of members in a state, or of all for "".
func (t *tally) count(state string) int {
	if state == "" {
		return len(t.states)
	}
	return t.counts[state]
}

// within reports whether a condition comes true in time.
func (t *tally) within(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	patience, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.until(ctx, patience, condition)
}

// until reports whether a condition comes true before patience ends. It checks at the start, after
// each change, and at the end.
func (t *tally) until(ctx, patience context.Context, condition func() bool) (bool, error) {
	for {
		last := patience.Err() != nil
		version, err := t.list(ctx)
		if err != nil {
			return false, err
		}
		if met := condition(); met || last {
			return met, nil
		}
		if met, err := t.watch(patience, version, condition); met || err != nil && patience.Err() == nil {
			return met, err
		}
	}
}

func (t *tally) list(ctx context.Context) (version string, err error) {
	list, err := t.source.ListWithContext(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	t.states, t.counts = map[string]string{}, map[string]int{}
	err = meta.EachListItem(list, func(object runtime.Object) error {
		t.see(object.(metav1.Object), true)
		return nil
	})
	return list.(metav1.ListInterface).GetResourceVersion(), err
}

// watch returns false when the server or the context ends the watch.
func (t *tally) watch(ctx context.Context, version string, condition func() bool) (bool, error) {
	watcher, err := t.source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return false, err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			break
		}
		t.see(event.Object.(metav1.Object), event.Type != watch.Deleted)
		if condition() {
			return true, nil
		}
	}
	return false, nil
}

func (t *tally) see(object metav1.Object, exists bool) {
	name := object.GetName()
	if state, known := t.states[name]; known {
		t.counts[state]--
		delete(t.states, name)
	}
	if exists && t.member(object) && !isGuard(object) {
		t.states[name] = stateOf(object)
		t.counts[t.states[name]]++
	}
}

func stateOf(object metav1.Object) string {
	if pod, isPod := object.(*corev1.Pod); isPod {
		return string(pod.Status.Phase)
	}
	if marks.Ready(object.(*corev1.Node)) {
		return ready
	}
	return notReady
}

// String gives the count of each state, and the first few names.
func (t *tally) String() string {
	const shown = 5
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(t.states)) {
		names[t.states[name]] = append(names[t.states[name]], name)
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(names)) {
		some := names[state]
		if len(some) > shown {
			some = append(some[:shown], "...")
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", t.counts[state], state, strings.Join(some, ", ")))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}
