package why

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

// sampleAge is how long a node must have been there before the autoscaler takes it for its group's pattern.
const sampleAge = time.Minute

type group struct {
	provider.Prospect
	status autoscaler.GroupStatus
	// next is a new node as the autoscaler imagines it, and configured is one as the config describes it.
	next, configured *node
	// sample is the node that next is a copy of, if any.
	sample *node
	// failure is that of a request that the autoscaler has yet to clear.
	failure string
	// chosen counts the nodes that the autoscaler has marked as unneeded.
	chosen int
}

func (c *cluster) addGroups(nodes map[string]*node) {
	groups := map[string]*group{}
	for _, prospect := range c.Groups {
		g := &group{Prospect: prospect}
		c.groups, groups[g.Name] = append(c.groups, g), g
	}
	for _, status := range c.Autoscaler.Status.NodeGroups {
		if g := groups[status.Name]; g != nil {
			g.status = status
		}
	}
	var coming []*provider.InstanceStatus
	for i := range c.Instances {
		in := &c.Instances[i]
		g, n := groups[in.Group], nodes[in.Name]
		switch {
		case g == nil:
			continue
		case in.Phase == provider.Pending, in.Phase == provider.Joining:
			coming = append(coming, in)
		case in.Phase == provider.Failed:
			g.failure = in.Failure.Message
		case n != nil && n.open && !in.SetApart && g.sample == nil && c.Now.Sub(n.CreationTimestamp.Time) > sampleAge:
			g.sample = n
		}
		if n != nil {
			g.enrol(n, in)
		}
	}
	for _, g := range c.groups {
		if g.Template != nil {
			g.configured = c.imagine(g.Template)
			g.next = c.imagine(cmp.Or(g.sample, g.configured).Node)
		}
	}
	for _, in := range coming {
		if g := groups[in.Group]; g.next != nil {
			c.nodes = append(c.nodes, g.standIn(in))
		}
	}
}

func (g *group) enrol(n *node, in *provider.InstanceStatus) {
	n.instance, n.group, n.open = in, g, n.open && in.Phase == provider.Running
	if _, chosen := n.unneededSince(); chosen && !n.leaving() {
		g.chosen++
	}
}

// imagine returns a new node like another, with only the pods of DaemonSets.
func (c *cluster) imagine(like *corev1.Node) *node {
	n := newNode(renamed(like, "a new node"))
	n.Spec.Taints = slices.DeleteFunc(slices.Clone(n.Spec.Taints), isPassing)
	for i := range c.DaemonSets.Items {
		template := &c.DaemonSets.Items[i].Spec.Template
		daemon := &pod{Pod: &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}}
		if newPlacement(daemon.Pod).admits(n) {
			daemon.needs = needsOf(daemon.Pod)
			daemon.moveTo(n)
		}
	}
	return n
}

func (g *group) standIn(in *provider.InstanceStatus) *node {
	n := newNode(renamed(g.next.Node, cmp.Or(in.Name, in.ID)))
	n.instance, n.group, n.open, n.coming = in, g, true, true
	for _, daemon := range g.next.pods {
		(&pod{Pod: daemon.Pod, needs: daemon.needs}).moveTo(n)
	}
	return n
}

// renamed gives a copy a host name that no real node can have.
func renamed(original *corev1.Node, name string) *corev1.Node {
	copied := *original
	copied.Name, copied.Labels = name, map[string]string{}
	maps.Copy(copied.Labels, original.Labels)
	copied.Labels[corev1.LabelHostname] = "(" + name + ")"
	return &copied
}

// isPassing is true for the taints that say what state a node is in, and that a new one would not have.
func isPassing(taint corev1.Taint) bool {
	return taint.Key == marks.LeavingTaint || taint.Key == marks.UnneededTaint ||
		strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.Contains(taint.Key, "-taint.cluster-autoscaler.kubernetes.io/")
}
