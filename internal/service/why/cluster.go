package why

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
)

// cluster is a model in which pods can be moved, as the autoscaler moves them in its own.
type cluster struct {
	*Facts
	// nodes has the Nodes, and then a stand-in for each that is on its way.
	nodes   []*node
	pods    []*pod
	groups  []*group
	index   podIndex
	storage storage
	tallies map[string]*tally
	// admitting holds the nodes that take a kind of pod, going by labels and taints alone.
	admitting map[string][]*node
	// domains counts those of each topology that a spread uses.
	domains map[string]int
	// replicas counts each controller's pods, once that is needed.
	replicas map[types.UID]int
	total    totals
	// spent holds, for each budget, the chosen nodes that take one of its evictions.
	spent map[*policyv1.PodDisruptionBudget][]*node
}

type node struct {
	*corev1.Node
	// instance and group are nil for a Node that is not ours.
	instance *provider.InstanceStatus
	group    *group
	pods     []*pod
	free     amounts
	// open is true if the autoscaler would count on it for pods.
	open bool
	// coming marks a stand-in.
	coming bool
}

type pod struct {
	*corev1.Pod
	node    *node
	needs   amounts
	budgets []*policyv1.PodDisruptionBudget
	// countedIn holds the tallies that follow the pod, and repelledBy those of the pods that keep it away.
	countedIn, repelledBy []*tally
	// rules is filled in when the pod first looks for a node.
	rules *rules
}

func newCluster(facts *Facts) *cluster {
	c := &cluster{
		Facts: facts, storage: newStorage(facts.Objects), tallies: map[string]*tally{}, admitting: map[string][]*node{},
		domains: map[string]int{}, spent: map[*policyv1.PodDisruptionBudget][]*node{},
	}
	nodes := map[string]*node{}
	for i := range facts.Nodes.Items {
		n := newNode(&facts.Nodes.Items[i])
		n.open = marks.TakesPods(n.Node) && !n.Spec.Unschedulable
		c.nodes, nodes[n.Name] = append(c.nodes, n), n
	}
	for i := range facts.Pods.Items {
		p := &pod{Pod: &facts.Pods.Items[i]}
		c.pods = append(c.pods, p)
		if marks.Finished(p.Pod) {
			continue
		}
		p.needs = needsOf(p.Pod)
		if n := nodes[p.Spec.NodeName]; n != nil && !c.expendable(p) {
			p.moveTo(n)
		}
	}
	c.addGroups(nodes)
	c.total = c.totals()
	c.index = newPodIndex(c.pods)
	c.attachBudgets()
	c.attachAntiAffinities()
	return c
}

func newNode(object *corev1.Node) *node {
	return &node{Node: object, free: amountsOf(object.Status.Allocatable)}
}

func (c *cluster) attachBudgets() {
	for i := range c.Budgets.Items {
		budget := &c.Budgets.Items[i]
		for _, p := range c.index.matching([]string{budget.Namespace}, selectorOf(budget.Spec.Selector)) {
			p.budgets = append(p.budgets, budget)
		}
	}
}

// expendable pods get no node, and hold none.
func (c *cluster) expendable(p *pod) bool {
	return p.Spec.Priority != nil && *p.Spec.Priority < c.Autoscaler.PriorityCutoff
}

// moveTo takes nil for no node.
func (p *pod) moveTo(to *node) {
	if from := p.node; from != nil {
		from.pods = slices.DeleteFunc(from.pods, func(other *pod) bool { return other == p })
		p.account(-1)
	}
	if p.node = to; to != nil {
		to.pods = append(to.pods, p)
		p.account(1)
	}
}

func (p *pod) account(change int) {
	p.node.free.add(p.needs, -int64(change))
	for _, t := range p.countedIn {
		t.add(p.node, change)
	}
}

func (p *pod) String() string { return p.Namespace + "/" + p.Name }

// ofDaemonSet is also true for a pod that asks the autoscaler to take it for one.
func (p *pod) ofDaemonSet() bool {
	return marks.OfDaemonSet(p.Pod) || p.Annotations["cluster-autoscaler.kubernetes.io/daemonset-pod"] == "true"
}
