package meter

import (
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"multipass-autoscaler/provider/marks"
)

// pod is what is kept of one.
type pod struct {
	node string
	adds amounts
	// measured is set for a pod of the run that is no DaemonSet's, as those come and go with their nodes.
	measured bool
	// since is when it was first seen, or zero if that was before the run.
	since                     float64
	refused, started, evicted bool
}

func (p *pod) waiting() bool { return p.measured && !p.started }

func (m *Meter) seePod(object *corev1.Pod, exists bool, now float64) {
	p := m.pods[object.UID]
	if p == nil {
		p = &pod{since: now, measured: m.options.Counts(object) && !marks.OfDaemonSet(object)}
		m.pods[object.UID] = p
	}
	m.cluster.change(p.node, func(n *node) { n.pods.add(p.adds, -1) })
	if exists {
		p.node, p.adds = object.Spec.NodeName, m.amountsOf(object)
		m.cluster.change(p.node, func(n *node) { n.pods.add(p.adds, 1) })
	} else {
		delete(m.pods, object.UID)
	}

	counts := p.measured && !m.began.IsZero()
	p.refused = p.refused || marks.Refused(object)
	if !p.evicted && marks.Eviction(object) != "" {
		if p.evicted = true; counts {
			m.reading.Evictions++
		}
	}
	if p.started || exists && object.Status.Phase == corev1.PodPending {
		return
	}
	switch p.started = true; {
	case counts && p.refused:
		m.reading.Waits = append(m.reading.Waits, now-p.since)
	case counts && exists:
		m.reading.Starts = append(m.reading.Starts, now-p.since)
	}
}

func (m *Meter) amountsOf(object *corev1.Pod) (adds amounts) {
	if !marks.Finished(object) {
		requests := resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{})
		adds[requestedCPU], adds[requestedMemory] = requests.Cpu().MilliValue(), requests.Memory().Value()
	}
	switch {
	case !m.options.Counts(object):
	case object.Status.Phase == corev1.PodPending:
		adds[pending] = 1
	case object.Status.Phase == corev1.PodRunning:
		adds[running] = 1
	}
	return adds
}
