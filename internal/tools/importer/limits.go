package importer

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

const (
	guessedGrowth   = 3
	leastGuessedMax = 10
)

func (p *plan) setLimits() {
	clouds, hasStatus := p.cloudGroups()
	unmatched := p.matchNodes(clouds)
	// If all of the autoscaler's nodes were found, the others are not its own.
	restIsFixed := hasStatus
	for _, cloud := range clouds {
		switch size := len(cloud.nodes); {
		case size == 0 && cloud.size > 0:
			restIsFixed = false
			p.lost.add("The limits of groups whose nodes could not be told by the group's name", path.Base(cloud.name))
		case size == 0:
			p.lost.add("Groups that have no node to show their size; add them to the config", path.Base(cloud.name))
		default:
			if size < cloud.min || size > cloud.max {
				p.guessed.add("These groups are outside their limits now, so the limits are widened", path.Base(cloud.name))
			}
			p.shareLimits(cloud.nodes, cloud.min, cloud.max, cloud.name)
			for _, node := range p.inGroups(cloud.nodes) {
				p.groupOf[node.Name].cloud = cloud
			}
		}
	}
	for _, nodes := range partition(p.inGroups(unmatched), p.limitsKey) {
		f := p.groupOf[nodes[0].Name].family
		if restIsFixed && f.pool.foundBy != byKarpenter {
			p.guessed.add("These pools keep their size, as the autoscaler's status does not name them", f.description())
			p.shareLimits(nodes, len(nodes), len(nodes), f.pool.name)
		} else {
			p.guessed.add("These pools get a min of 0, and a max of three times their size but at least 10", f.description())
			p.shareLimits(nodes, 0, max(guessedGrowth*len(nodes), leastGuessedMax), f.pool.name)
		}
	}
}

func (p *plan) inGroups(nodes []*corev1.Node) []*corev1.Node {
	return filter(nodes, func(node *corev1.Node) bool { return p.groupOf[node.Name] != nil })
}

// limitsKey is equal for nodes that share one guess: those of a pool, or of a family if they have no pool.
func (p *plan) limitsKey(node *corev1.Node) string {
	f := p.groupOf[node.Name].family
	if f.pool.foundBy == byShape {
		return fmt.Sprint(slices.Index(p.families, f))
	}
	return fmt.Sprint(f.pool)
}

func (f *family) description() string {
	if f.pool.name == "" {
		return f.size()
	}
	return f.pool.name
}

// shareLimits divides a cloud group's limits among the groups of its nodes, so that each can start at its present size.
func (p *plan) shareLimits(nodes []*corev1.Node, least, most int, cloudName string) {
	sizeOf := map[*group]int{}
	for _, node := range nodes {
		sizeOf[p.groupOf[node.Name]]++
	}
	groups := filter(p.groups(), func(g *group) bool { return sizeOf[g] > 0 })
	if len(groups) > 1 && least < most {
		p.guessed.add("The limits of these pools are divided among their groups, so one group can be full while its pool is not", groups[0].family.description())
	}
	sizes := make([]int, len(groups))
	for i, g := range groups {
		sizes[i] = sizeOf[g]
	}
	mins := share(least, make([]int, len(sizes)), sizes)
	maxes := share(most, sizes, slices.Repeat([]int{config.MaxGroupSize}, len(sizes)))
	for i, g := range groups {
		g.min, g.max = g.min+mins[i], min(g.max+maxes[i], config.MaxGroupSize)
		g.cloudNames = append(g.cloudNames, cloudName)
	}
}

// share divides a total as evenly as the bounds allow. The first get the remainder, as zones do in a config.
func share(total int, least, most []int) []int {
	shares := slices.Clone(least)
	for _, given := range shares {
		total -= given
	}
	for level := 1; total > 0 && level <= config.MaxGroupSize; level++ {
		for i := range shares {
			if total > 0 && shares[i] < min(level, most[i]) {
				shares[i]++
				total--
			}
		}
	}
	return shares
}

// limits are those of all the family's zones together.
func (f *family) limits() (least, most int) {
	for _, g := range f.groups {
		least, most = least+g.min, most+g.max
	}
	return least, most
}

// dividesEvenly is true if one group with zones would give each zone the limits that it has.
func (f *family) dividesEvenly() bool {
	least, most := f.limits()
	zones := len(f.groups)
	for i, g := range f.groups {
		if g.zone == "" || g.zone != dnsLabel(g.zone, maxZoneName) || g.min != config.ZoneShare(least, i, zones) || g.max != config.ZoneShare(most, i, zones) {
			return false
		}
	}
	return zones > 1 && most <= config.MaxGroupSize
}
