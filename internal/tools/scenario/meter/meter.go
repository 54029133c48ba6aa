// Package meter follows a cluster's pods and nodes through a run, for its timeline and its measures.
package meter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"multipass-autoscaler/internal/tools/pace"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/provider/marks"
)

// Options says what to follow.
type Options struct {
	// Namespace is empty for all.
	Namespace string
	// Counts picks the pods that the run is about. The others only take room.
	Counts func(*corev1.Pod) bool
	// Hides picks the pods and nodes that are no part of the cluster.
	Hides func(metav1.Object) bool
	Speed pace.Speed
}

// Meter watches from Start, and measures from Begin to End.
type Meter struct {
	options Options
	client  kubernetes.Interface
	stop    func()

	mu sync.Mutex
	// began and ended are zero until then.
	began, ended time.Time
	pods         map[types.UID]*pod
	cluster      cluster
	reading      Reading
	err          error
}

// Reading is what a meter has seen. Times are in simulated seconds.
type Reading struct {
	Pending, Running, Nodes report.Series
	// Gone holds when each Node was deleted.
	Gone map[string]float64
	// LongestDrain is the most that a Node has stayed once the autoscaler had begun to remove it.
	LongestDrain float64
	// Waits holds how long each pod that the scheduler turned down was Pending, and Starts the same for the others.
	Waits, Starts []float64
	StillWaiting  int
	Evictions     int
	// PeakNodes and the utilization are of the groups' Ready nodes.
	PeakNodes   int
	CPU, Memory float64
}

// Start returns once the meter knows the cluster. The watches end with ctx, or at End.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Meter, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	m := &Meter{options: options, client: client, pods: map[types.UID]*pod{}, cluster: newCluster(), reading: Reading{Gone: map[string]float64{}}}
	m.stop = func() {
		cancel(nil)
		running.Wait()
	}
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{coreinformers.NewNodeInformer(client, 0, nil), coreinformers.NewPodInformer(client, options.Namespace, 0, nil)} {
		// Neither call fails before the informer runs.
		handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { m.see(object, true) },
			UpdateFunc: func(_, object any) { m.see(object, true) },
			DeleteFunc: func(object any) { m.see(object, false) },
		})
		_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			if !informer.HasSynced() {
				cancel(err)
			}
		})
		synced = append(synced, handler.HasSynced)
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		m.stop()
		return nil, fmt.Errorf("watching pods and nodes: %w", context.Cause(ctx))
	}
	return m, nil
}

// Begin sets the time zero.
func (m *Meter) Begin(at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began = at
	m.sample(0)
}

// Reading returns what was measured until End.
func (m *Meter) Reading() (Reading, error) { return m.reading, m.err }

// End takes the present time. It reads the cluster once more, as a watch lags.
func (m *Meter) End(ctx context.Context, at time.Time) {
	m.mu.Lock()
	m.ended = at
	m.mu.Unlock()
	m.stop()
	m.err = m.catchUp(ctx)
	now := m.now()
	m.cluster.advance(now)
	for _, p := range m.pods {
		if p.waiting() && p.refused {
			m.reading.StillWaiting++
			m.reading.Waits = append(m.reading.Waits, max(now-p.since, 0))
		}
	}
	m.reading.CPU, m.reading.Memory = m.cluster.utilization()
}

func (m *Meter) catchUp(ctx context.Context) error {
	pods, podsErr := m.client.CoreV1().Pods(m.options.Namespace).List(ctx, metav1.ListOptions{})
	nodes, nodesErr := m.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err := cmp.Or(podsErr, nodesErr); err != nil {
		return err
	}
	gonePods, goneNodes := maps.Clone(m.pods), maps.Clone(m.cluster.nodes)
	for i := range pods.Items {
		delete(gonePods, pods.Items[i].UID)
		m.see(&pods.Items[i], true)
	}
	for i := range nodes.Items {
		delete(goneNodes, nodes.Items[i].Name)
		m.see(&nodes.Items[i], true)
	}
	for uid := range gonePods {
		m.see(&corev1.Pod{UID: uid}, false)
	}
	for name, node := range goneNodes {
		if node.exists {
			m.see(&corev1.Node{Name: name}, false)
		}
	}
	return nil
}

func (m *Meter) now() float64 {
	if m.began.IsZero() {
		return 0
	}
	return m.options.Speed.Simulated(cmp.Or(m.ended, time.Now()).Sub(m.began)).Seconds()
}

func (m *Meter) see(object any, exists bool) {
	if missed, is := object.(cache.DeletedFinalStateUnknown); is {
		object = missed.Obj
	}
	if m.options.Hides(object.(metav1.Object)) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	m.cluster.advance(now)
	switch object := object.(type) {
	case *corev1.Pod:
		m.seePod(object, exists, now)
	case *corev1.Node:
		m.seeNode(object, exists, now)
	}
	if !m.began.IsZero() {
		m.sample(now)
	}
}

func (m *Meter) seeNode(object *corev1.Node, exists bool, now float64) {
	m.cluster.seeNode(object, exists)
	n := m.cluster.nodes[object.Name]
	if n.leavingSince > 0 {
		m.reading.LongestDrain = max(m.reading.LongestDrain, now-n.leavingSince)
	}
	switch {
	case !exists:
		m.reading.Gone[object.Name] = now
	case marks.HasTaint(object, marks.LeavingTaint) && !marks.Held(object):
		n.leavingSince = cmp.Or(n.leavingSince, now)
	default:
		n.leavingSince = 0
	}
}

func (m *Meter) sample(now float64) {
	total := m.cluster.total
	m.reading.Pending.Add(now, int(total[pending]))
	m.reading.Running.Add(now, int(total[running]))
	m.reading.Nodes.Add(now, int(total[readyNodes]))
	m.reading.PeakNodes = max(m.reading.PeakNodes, int(total[groupNodes]))
}
