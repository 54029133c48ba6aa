package importer

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const unknownSize = -1

// cloudGroup is a group as the real autoscaler knows it. Nothing on a Node says for certain which it is in.
type cloudGroup struct {
	name           string
	min, max, size int
	nodes          []*corev1.Node
}

var (
	proseGroup = regexp.MustCompile(`Name:\s+(\S+)\s+Health:.*\bregistered=(\d+).*\(min(?:Size)?=(\d+), max(?:Size)?=(\d+)\)`)
	nodesFlag  = regexp.MustCompile(`^(\d+):(\d+):([^$]+)$`)
	// poolInName finds a pool's name in that of its cloud group.
	poolInName = []*regexp.Regexp{
		regexp.MustCompile(`^(.+)$`),
		regexp.MustCompile(`^eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),
		regexp.MustCompile(`^eksctl-.+?-nodegroup-(.+)-NodeGroup-\w+$`),
		regexp.MustCompile(`^Machine\w+/[^/]+/(.+)$`),
		regexp.MustCompile(`^([^./]+)\.[^/]+$`), // kOps adds the cluster's domain.
	}
)

// cloudGroups returns those that are named anywhere. The status comes first, as it has the limits in effect.
func (p *plan) cloudGroups() (groups []*cloudGroup, hasStatus bool) {
	status, _ := p.found.Autoscaler().ConfigMaps()
	if configMap := p.found.ConfigMaps[status]; configMap != nil {
		groups = groupsInStatus(configMap.Data)
	}
	hasStatus = len(groups) > 0
	for _, value := range p.autoscaler.given["nodes"] {
		if match := nodesFlag.FindStringSubmatch(value); match != nil {
			groups = append(groups, &cloudGroup{name: match[3], min: number(match[1]), max: number(match[2]), size: unknownSize})
		}
	}
	for _, m := range p.found.MachineGroups.Sorted() {
		groups = append(groups, &cloudGroup{name: path.Join(m.Kind, m.Namespace, m.Name), min: m.Min, max: m.Max, size: unknownSize})
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(groups, func(g *cloudGroup) bool {
		_, name, isURL := strings.Cut(g.name, "/projects/") // Google's URLs come with several hosts.
		if !isURL {
			name = g.name
		}
		repeated := seen[name]
		seen[name] = true
		return repeated
	}), hasStatus
}

// number takes digits. Too many of them give the largest number.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// groupsInStatus reads the YAML of release 1.30 and later, or the prose of those before.
func groupsInStatus(configMap map[string]string) (groups []*cloudGroup) {
	for _, match := range proseGroup.FindAllStringSubmatch(configMap[snapshot.StatusKey], -1) {
		groups = append(groups, &cloudGroup{name: match[1], size: number(match[2]), min: number(match[3]), max: number(match[4])})
	}
	for _, g := range autoscaler.ParseStatus(configMap).NodeGroups {
		groups = append(groups, &cloudGroup{name: g.Name, min: g.Health.MinSize, max: g.Health.MaxSize, size: g.Health.NodeCounts.Registered.Total})
	}
	return groups
}

// matchNodes gives each cloud group its nodes, by the surest rule that finds any. It returns the nodes that are left.
func (p *plan) matchNodes(groups []*cloudGroup) []*corev1.Node {
	free := p.found.Nodes.Sorted()
	// An empty group, or one with a longer name, must not take a pool's nodes, as nodes.spot.example.com would those of nodes.
	groups = filter(groups, func(g *cloudGroup) bool { return g.size != 0 })
	slices.SortStableFunc(groups, func(a, b *cloudGroup) int { return len(a.name) - len(b.name) })
	for _, rule := range []func(*cloudGroup, []*corev1.Node) []*corev1.Node{namedAfter, ofNamedPool, ofMentionedPool, p.ofSameSize(groups)} {
		for _, g := range groups {
			if len(g.nodes) == 0 {
				g.nodes = rule(g, free)
				taken := map[*corev1.Node]bool{}
				for _, node := range g.nodes {
					taken[node] = true
				}
				free = slices.DeleteFunc(free, func(node *corev1.Node) bool { return taken[node] })
			}
		}
	}
	return free
}

// namedAfter is for Google's instance groups and Azure's scale sets, whose names start those of their machines.
func namedAfter(g *cloudGroup, nodes []*corev1.Node) []*corev1.Node {
	name := strings.ToLower(path.Base(g.name))
	if !strings.HasSuffix(name, "-grp") && !strings.HasSuffix(name, "-vmss") {
		return nil
	}
	return filter(nodes, func(node *corev1.Node) bool { return strings.HasPrefix(node.Name, strings.TrimSuffix(name, "grp")) })
}

func ofNamedPool(g *cloudGroup, nodes []*corev1.Node) []*corev1.Node {
	for _, pattern := range poolInName {
		if match := pattern.FindStringSubmatch(g.name); match != nil {
			if found := filter(nodes, func(node *corev1.Node) bool { return poolOf(node).name == match[1] }); found != nil {
				return found
			}
		}
	}
	return nil
}

// ofMentionedPool takes the longest name that is there as whole words. The sizes must agree, or else the empty group
// general-spot would take the nodes of general.
func ofMentionedPool(g *cloudGroup, nodes []*corev1.Node) (found []*corev1.Node) {
	words := func(name string) string { return "-" + dnsLabel(name, len(name)) + "-" }
	name, longest := words(g.name), 0
	for _, pool := range partition(nodes, func(node *corev1.Node) string { return poolOf(node).name }) {
		mention := poolOf(pool[0]).name
		if len(mention) > longest && strings.Contains(name, words(mention)) && (g.size == len(pool) || g.size == unknownSize) {
			found, longest = pool, len(mention)
		}
	}
	return found
}

// ofSameSize is for nodes without a pool's label: a family, or its part in a zone, that alone has as many nodes.
func (p *plan) ofSameSize(groups []*cloudGroup) func(*cloudGroup, []*corev1.Node) []*corev1.Node {
	return func(g *cloudGroup, free []*corev1.Node) []*corev1.Node {
		var candidates [][]*corev1.Node
		for _, f := range p.families {
			candidates = append(candidates, f.nodes)
			for _, inZone := range filter(f.groups, func(*group) bool { return len(f.groups) > 1 }) {
				candidates = append(candidates, inZone.nodes)
			}
		}
		candidates = filter(candidates, func(nodes []*corev1.Node) bool {
			return len(nodes) == g.size && poolOf(nodes[0]).foundBy == byShape && !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return !slices.Contains(free, node) })
		})
		rivals := filter(groups, func(other *cloudGroup) bool { return len(other.nodes) == 0 && other.size == g.size })
		if len(candidates) != 1 || len(rivals) != 1 {
			return nil
		}
		p.guessed.add("These groups of the autoscaler are matched to nodes only by their number", g.name)
		return candidates[0]
	}
}
