package meter

import (
	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/provider/marks"
)

// The places in amounts.
const (
	pending = iota
	running
	readyNodes
	groupNodes
	requestedCPU
	requestedMemory
	offeredCPU
	offeredMemory
	kinds
)

// amounts is what a pod or a node adds to the cluster.
type amounts [kinds]int64

func (a *amounts) add(other amounts, times int64) {
	for i := range a {
		a[i] += times * other[i]
	}
}

type node struct {
	exists, live, inGroup bool
	own, pods             amounts
	leavingSince          float64
}

// adds leaves out a node that is gone or not Ready, with its pods, whose phase says Running for minutes more.
func (n *node) adds() (all amounts) {
	if !n.live {
		return all
	}
	all = n.own
	if all.add(n.pods, 1); !n.inGroup {
		clear(all[groupNodes:])
	}
	return all
}

// cluster keeps the sum over all nodes, and its integral over time.
type cluster struct {
	// nodes holds the pods that have none under "".
	nodes    map[string]*node
	total    amounts
	integral [kinds]float64
	at       float64
}

func newCluster() cluster { return cluster{nodes: map[string]*node{"": {live: true}}} }

func (c *cluster) advance(now float64) {
	for i, amount := range c.total {
		c.integral[i] += float64(amount) * (now - c.at)
	}
	c.at = now
}

func (c *cluster) change(name string, edit func(*node)) {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{}
	}
	n := c.nodes[name]
	c.total.add(n.adds(), -1)
	edit(n)
	c.total.add(n.adds(), 1)
}

func (c *cluster) seeNode(object *corev1.Node, exists bool) {
	c.change(object.Name, func(n *node) {
		offered := object.Status.Allocatable
		n.exists, n.live, n.inGroup = exists, exists && marks.Ready(object), object.Labels[marks.GroupLabel] != ""
		n.own = amounts{readyNodes: 1, groupNodes: 1, offeredCPU: offered.Cpu().MilliValue(), offeredMemory: offered.Memory().Value()}
	})
}

func (c *cluster) utilization() (cpu, memory float64) {
	share := func(requested, offered int) float64 {
		if c.integral[offered] == 0 {
			return 0
		}
		return c.integral[requested] / c.integral[offered]
	}
	return share(requestedCPU, offeredCPU), share(requestedMemory, offeredMemory)
}
