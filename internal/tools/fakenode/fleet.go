// Package fakenode plays the kubelet for any number of Nodes that have no machine behind them.
// Their pods change phase, but no container runs.
package fakenode

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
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
}

// Fleet is a set of fake nodes, which share one watch of Nodes and one of pods.
type Fleet struct {
	client    kubernetes.Interface
	options   Options
	nodes     cache.SharedIndexInformer
	pods      cache.SharedIndexInformer
	nodeQueue queue
	podQueue  queue
	cancel    context.CancelFunc
	running   sync.WaitGroup
	// paused is held by Pause, and shared by the changes of phase.
	paused sync.RWMutex

	mu sync.Mutex
	// live holds the UID of each Node that is up.
	live map[string]types.UID
	// phases holds when each pod was first seen in its present phase.
	phases map[types.UID]sighting
}

type queue = workqueue.TypedRateLimitingInterface[string]

// Start returns an empty fleet. The context bounds only the start: the caller must Stop.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Fleet, error) {
	f := &Fleet{
		client:    client,
		options:   options,
		nodes:     coreinformers.NewNodeInformer(client, 0, nil),
		pods:      newPodInformer(client),
		nodeQueue: newQueue(),
		podQueue:  newQueue(),
		live:      map[string]types.UID{},
		phases:    map[types.UID]sighting{},
	}
	if _, err := f.nodes.AddEventHandler(f.nodeHandler()); err != nil {
		return nil, err
	}
	if _, err := f.pods.AddEventHandler(f.podHandler()); err != nil {
		return nil, err
	}
	f.run()
	if !cache.WaitForCacheSync(ctx.Done(), f.nodes.HasSynced, f.pods.HasSynced) {
		f.Stop()
		return nil, fmt.Errorf("watching nodes and pods: %w", context.Cause(ctx))
	}
	return f, nil
}

// Stop ends all work, and leaves the Nodes as they are.
func (f *Fleet) Stop() {
	f.cancel()
	f.nodeQueue.ShutDown()
	f.podQueue.ShutDown()
	f.running.Wait()
}

// Pause keeps every pod in its phase until resume is called.
func (f *Fleet) Pause() (resume func()) {
	f.paused.Lock()
	return f.paused.Unlock
}

func (f *Fleet) run() {
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	go f.nodes.RunWithContext(ctx)
	go f.pods.RunWithContext(ctx)
	for range nodeWorkers {
		f.running.Go(func() { work(ctx, f.nodeQueue, f.heartbeat) })
	}
	for range podWorkers {
		f.running.Go(func() { work(ctx, f.podQueue, f.syncPod) })
	}
}

func newQueue() queue {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 5*time.Second))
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
