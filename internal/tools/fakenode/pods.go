package fakenode

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"
)

// Tick is the step by which run times are rounded up. nodus looks at its pods this often, and
// scenarios written for it count on a pod running about that long.
const Tick = 2 * time.Second

// early is taken off each run time. The asserts of nodus poll, and so see a pod start this late on
// average. Its scenarios count on that when they wait for no longer than the pod's run time.
const early = 500 * time.Millisecond

// sighting is when a pod was first seen in a phase.
type sighting struct {
	uid   types.UID
	phase corev1.PodPhase
	at    time.Time
}

func newPodInformer(client kubernetes.Interface) cache.SharedIndexInformer {
	indexers := cache.Indexers{byNode: func(object any) ([]string, error) {
		return []string{object.(*corev1.Pod).Spec.NodeName}, nil
	}}
	return coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, indexers, func(options *metav1.ListOptions) {
		options.FieldSelector = "spec.nodeName!="
	})
}

func (f *Fleet) podHandler() cache.ResourceEventHandler {
	enqueue := func(object any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			f.podQueue.Add(key)
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue}
}

func (f *Fleet) syncPod(ctx context.Context, key string) error {
	object, exists, err := f.pods.GetStore().GetByKey(key)
	if err != nil || !exists {
		f.sightings.Delete(key)
		return err
	}
	pod := object.(*corev1.Pod)
	if !f.IsUp(pod.Spec.NodeName) || f.options.Runs != nil && !f.options.Runs(pod) {
		return nil
	}
	if pod.DeletionTimestamp != nil {
		return f.deleteNow(ctx, pod)
	}
	since := f.inPhaseSince(key, pod)
	next, after := f.options.next(pod)
	begun := f.begun.Load()
	switch {
	case next == "", next != corev1.PodRunning && begun == nil:
		return nil
	case next != corev1.PodRunning && since.Before(*begun):
		since = *begun
	}
	if remaining := time.Until(since.Add(f.options.Speed.Real(after))); remaining > 0 {
		f.podQueue.AddAfter(key, remaining)
		return nil
	}
	f.paused.RLock()
	defer f.paused.RUnlock()
	return SetPhase(ctx, f.client, pod, next)
}

// orphanTime is about how long the controller manager leaves the pods of a Node that is gone. No flag changes that.
const orphanTime = 50 * time.Second

// ClearAway deletes the pods of a machine that is gone for good, when the controller manager would if it were hurried too.
func (f *Fleet) ClearAway(node string) {
	if f.options.Speed.Hurried() {
		f.orphanQueue.AddAfter(node, f.options.Speed.Real(orphanTime))
	}
}

func (f *Fleet) deleteOrphans(ctx context.Context, node string) error {
	pods, err := f.pods.GetIndexer().ByIndex(byNode, node)
	for _, pod := range pods {
		err = errors.Join(err, ignoreNotFound(f.deleteNow(ctx, pod.(*corev1.Pod))))
	}
	return err
}

func (f *Fleet) deleteNow(ctx context.Context, pod *corev1.Pod) error {
	return f.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (f *Fleet) inPhaseSince(key string, pod *corev1.Pod) time.Time {
	stored, _ := f.sightings.Load(key)
	seen, _ := stored.(sighting)
	if seen.uid != pod.UID || seen.phase != pod.Status.Phase {
		seen = sighting{pod.UID, pod.Status.Phase, time.Now()}
		f.sightings.Store(key, seen)
	}
	return seen.at
}

// next returns the phase that a pod takes after some time in its present one, or "" if it stays.
func (o Options) next(pod *corev1.Pod) (corev1.PodPhase, time.Duration) {
	switch {
	case pod.Status.Phase == corev1.PodPending:
		return corev1.PodRunning, o.StartDelay
	case pod.Status.Phase != corev1.PodRunning:
		return "", 0
	case !podutils.IsPodReady(pod):
		// The controller manager marks the pods of a Node that was not Ready.
		return corev1.PodRunning, 0
	}
	// A pod whose labels make no sense runs on, so that nothing takes its end for the scripted one.
	script, err := ReadScript(pod.Labels)
	if err != nil || script.RunTime == nil && o.DefaultRunTime == 0 {
		return "", 0
	}
	runTime := ptr.Deref(script.RunTime, o.DefaultRunTime)
	return script.Phase, max(Tick, (runTime+Tick-1).Truncate(Tick)) - early
}
