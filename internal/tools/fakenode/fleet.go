// Package fakenode plays the kubelet for any number of Nodes that have no machine behind them.
// Their pods change phase, but no container runs.
package fakenode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"multipass-autoscaler/internal/tools/pace"
)

const (
	nodeWorkers = 4
	podWorkers  = 8
	byNode      = "node"
)

// Options says how the fleet treats pods. The zero value starts them all at once and for good.
type Options struct {
	// Runs picks the pods to look after. Any other pod on the nodes is never touched.
	Runs func(*corev1.Pod) bool
	// StartDelay is how long a pod stays Pending on its node.
	StartDelay time.Duration
	// DefaultRunTime is for pods that have no RunDurationLabel. Zero is for ever.
	DefaultRunTime time.Duration
	// Speed shortens these times, and the pods' own.
	Speed pace.Speed
	// Waiting keeps the pods' run times from counting until Begin.
	Waiting bool
}

// Fleet is a set of fake nodes, which share one watch of Nodes and one of pods.
type Fleet struct {
	client      kubernetes.Interface
	options     Options
	nodes       cache.SharedIndexInformer
	pods        cache.SharedIndexInformer
	nodeQueue   queue
	podQueue    queue
	orphanQueue queue
	cancel      context.CancelFunc
	running     sync.WaitGroup
	// paused is held by Pause, and shared by the changes of phase.
	paused sync.RWMutex
	// begun is nil while the fleet is waiting.
	begun atomic.Pointer[time.Time]
	// live holds the types.UID of each Node that is up, by its name.
	live sync.Map
	// sightings holds a sighting of each pod, by its key.
	sightings sync.Map
}

type queue = workqueue.TypedRateLimitingInterface[string]

// Start returns an empty fleet. The context bounds only the start: the caller must Stop.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Fleet, error) {
	life, cancel := context.WithCancel(context.Background())
	f := &Fleet{client: client, options: options, nodes: coreinformers.NewNodeInformer(client, 0, nil), pods: newPodInformer(client), cancel: cancel}
	f.nodeQueue = f.startWorkers(life, nodeWorkers, f.heartbeat)
	f.podQueue = f.startWorkers(life, podWorkers, f.syncPod)
	f.orphanQueue = f.startWorkers(life, 1, f.deleteOrphans)
	if !options.Waiting {
		f.Begin()
	}
	_, nodesErr := f.nodes.AddEventHandler(f.nodeHandler())
	_, podsErr := f.pods.AddEventHandler(f.podHandler())
	go f.nodes.RunWithContext(life)
	go f.pods.RunWithContext(life)
	cache.WaitForCacheSync(ctx.Done(), f.nodes.HasSynced, f.pods.HasSynced)
	if err := errors.Join(nodesErr, podsErr, context.Cause(ctx)); err != nil {
		f.Stop()
		return nil, fmt.Errorf("watching nodes and pods: %w", err)
	}
	return f, nil
}

// Stop ends all work, and leaves the Nodes as they are.
func (f *Fleet) Stop() {
	f.cancel()
	f.running.Wait()
}

// Begin ends the waiting.
func (f *Fleet) Begin() {
	f.begun.Store(new(time.Now()))
	for _, key := range f.pods.GetStore().ListKeys() {
		f.podQueue.Add(key)
	}
}

// Begun reports whether the fleet is past its waiting.
func (f *Fleet) Begun() bool { return f.begun.Load() != nil }

// Pods holds those that have a node.
func (f *Fleet) Pods() cache.SharedIndexInformer { return f.pods }

// Pause keeps every pod in its phase until resume is called.
func (f *Fleet) Pause() (resume func()) {
	f.paused.Lock()
	return f.paused.Unlock
}

// startWorkers returns a queue whose keys go to handle until ctx ends.
func (f *Fleet) startWorkers(ctx context.Context, count int, handle func(context.Context, string) error) queue {
	keys := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 5*time.Second))
	context.AfterFunc(ctx, keys.ShutDown)
	for range count {
		f.running.Go(func() { work(ctx, keys, handle) })
	}
	return keys
}

func work(ctx context.Context, keys queue, handle func(context.Context, string) error) {
	for {
		key, stopped := keys.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		if err := handle(ctx, key); err == nil || apierrors.IsNotFound(err) {
			keys.Forget(key)
		} else {
			glog.V(1).Infof("Fake kubelet will try %s again: %v", key, err)
			keys.AddRateLimited(key)
		}
		keys.Done(key)
	}
}
