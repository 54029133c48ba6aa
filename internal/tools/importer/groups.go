package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// maxLabelValues keeps a label that is different on every rack, or node, from making a group of each.
const maxLabelValues = 16

// family is the nodes of a pool that pods cannot tell apart, except by their zone.
type family struct {
	name  string
	pool  pool
	nodes []*corev1.Node
	// typical stands for them all in size and taints.
	typical *corev1.Node
	groups  []*group
	// zoned is set if the config can give all of the groups as one, with zones.
	zoned bool
	// hasZoneLabels is set if pods go by a label that differs among the zones, which one group with zones would lose.
	hasZoneLabels bool
}

// group is a family's nodes in one zone, and a node group of the sandbox.
type group struct {
	name, zone string
	family     *family
	nodes      []*corev1.Node
	min, max   int
	// cloudNames are what the real autoscaler calls it.
	cloudNames []string
	// cloud is nil if its limits are a guess.
	cloud *cloudGroup
	// node is what sandboxNode has worked out.
	node *corev1.Node
}

func (p *plan) findGroups(workers []*corev1.Node) {
	p.addMissingDevices(workers)
	keys, keysOf := p.tellingLabels(workers), map[pool][]string{}
	for _, nodes := range partition(workers, func(node *corev1.Node) string { return fmt.Sprint(poolOf(node)) }) {
		own := poolOf(nodes[0]) // Our own pools are not split by zone.
		keysOf[own] = filter(keys, func(key string) bool { return own.foundBy == byOwnLabel || !zoneFixes(key, nodes) })
	}
	p.families = families(workers, func(node *corev1.Node) string { return likeness(node, keysOf[poolOf(node)]) })
	if len(p.groups()) > config.MaxGroups {
		p.guessed.state(fmt.Sprintf("Each pool's nodes all have its median size, as the sandbox takes at most %d groups", config.MaxGroups))
		p.families = families(workers, func(node *corev1.Node) string {
			if poolOf(node).foundBy == byShape {
				return likeness(node, nil)
			}
			return node.Labels[corev1.LabelArchStable]
		})
	}
	p.dropSmallestGroups()
	for _, f := range p.families {
		f.hasZoneLabels = slices.ContainsFunc(keys, func(key string) bool { return !isShared(key, f.nodes) && zoneFixes(key, f.nodes) })
	}
	for _, g := range p.groups() {
		for _, node := range g.nodes {
			p.groupOf[node.Name] = g
		}
		if g.family.pool.foundBy == byKarpenter {
			p.guessed.add("Karpenter's node pools are groups of the sizes that they have now, which cluster-autoscaler scales by its own rules", g.family.pool.name)
		}
	}
}

// addMissingDevices keeps a node whose device plugin is not up from becoming a group of its own.
func (p *plan) addMissingDevices(workers []*corev1.Node) {
	machine := func(node *corev1.Node) string {
		return fmt.Sprintln(poolOf(node), instanceType(node), node.Status.Capacity.Cpu().MilliValue())
	}
	for _, mates := range partition(workers, machine) {
		devices := config.Resources{}
		for _, node := range mates {
			maps.Copy(devices, extendedResources(node))
		}
		maps.DeleteFunc(devices, func(name corev1.ResourceName, _ resource.Quantity) bool { return config.PageSize(name) > 0 })
		for _, node := range mates {
			for name, amount := range devices {
				// Without a pool, like machines may really differ in what is attached to them.
				if own, listed := node.Status.Allocatable[name]; own.IsZero() && (listed || poolOf(node).foundBy != byShape) {
					node.Status.Allocatable[name] = amount
					p.guessed.add("These nodes lack devices that like nodes of their pool have, and get them, as a device plugin may not be up", node.Name)
				}
			}
		}
	}
}

func isShared(key string, nodes []*corev1.Node) bool {
	first, firstHas := nodes[0].Labels[key]
	return !slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		value, has := node.Labels[key]
		return value != first || has != firstHas
	})
}

// zoneFixes is true if a split by zone is also one by the label.
func zoneFixes(key string, nodes []*corev1.Node) bool {
	return !slices.ContainsFunc(partition(nodes, zoneOf), func(inZone []*corev1.Node) bool { return !isShared(key, inZone) })
}

// tellingLabels returns the keys by which some pod chooses among nodes.
func (p *plan) tellingLabels(workers []*corev1.Node) (keys []string) {
	templates, used := sets.New[*snapshot.Template](), sets.New[string]()
	for _, pod := range p.found.Pods {
		templates.Insert(pod.Template)
	}
	for _, controller := range p.found.Controllers {
		templates.Insert(controller.Template)
	}
	for template := range templates {
		used.Insert(template.NodeLabelKeys()...)
	}
	for _, key := range sets.List(used.Delete(corev1.LabelHostname, corev1.LabelTopologyZone)) {
		values := sets.New[string]()
		for _, node := range workers {
			values.Insert(node.Labels[key])
		}
		if values.Len() <= maxLabelValues {
			keys = append(keys, key)
		} else {
			p.lost.add("Node labels that pods go by, but that have too many values to make groups of; they are kept only where a whole group shares them", key)
		}
	}
	return keys
}

// likeness is equal for nodes that can be in one group. The memory of like machines differs by a little.
func likeness(node *corev1.Node, keys []string) string {
	memoryClass := math.Round(2 * math.Log2(node.Status.Capacity.Memory().AsApproximateFloat64()))
	parts := []any{node.Status.Capacity.Cpu().MilliValue(), memoryClass, node.Labels[corev1.LabelArchStable], extendedResources(node).Texts(), taintsOf(node)}
	if poolOf(node).foundBy == byShape {
		parts = append(parts, instanceType(node))
	}
	for _, key := range keys {
		value, has := node.Labels[key]
		parts = append(parts, value, has)
	}
	return fmt.Sprintln(parts...)
}

func families(workers []*corev1.Node, likeness func(*corev1.Node) string) (all []*family) {
	for _, nodes := range partition(workers, func(node *corev1.Node) string { return fmt.Sprintln(poolOf(node), likeness(node)) }) {
		f := &family{pool: poolOf(nodes[0]), nodes: nodes}
		bySize := slices.SortedStableFunc(slices.Values(nodes), func(a, b *corev1.Node) int {
			return a.Status.Allocatable.Memory().Cmp(*b.Status.Allocatable.Memory())
		})
		f.typical = bySize[len(bySize)/2]
		zone := zoneOf
		if f.pool.foundBy == byOwnLabel { // Pods may select it by its name, which must then stay.
			zone = func(*corev1.Node) string { return "" }
		}
		for _, inZone := range partition(nodes, zone) {
			f.groups = append(f.groups, &group{zone: zone(inZone[0]), family: f, nodes: inZone})
		}
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b *family) int {
		return cmp.Or(cmp.Compare(a.pool.name, b.pool.name), cmp.Compare(len(b.nodes), len(a.nodes)))
	})
	return all
}

func (p *plan) dropSmallestGroups() {
	groups := p.groups()
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	for _, dropped := range groups[min(len(groups), config.MaxGroups):] {
		p.leaveOut(fmt.Sprintf("The nodes of the smallest groups, as the sandbox takes at most %d", config.MaxGroups), dropped.nodes...)
		dropped.family.groups = slices.DeleteFunc(dropped.family.groups, func(g *group) bool { return g == dropped })
	}
	p.families = slices.DeleteFunc(p.families, func(f *family) bool { return len(f.groups) == 0 })
}
