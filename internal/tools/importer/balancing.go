package importer

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"multipass-autoscaler/internal/base/config"
)

const (
	ignoreLabelFlag = "balancing-ignore-label"
	// similarMemory is wider than the autoscaler's 1.5%, so that a doubtful pair counts as similar.
	similarMemory = 0.05
	unspread      = "These pools span zones, but a scale-up may go to one zone, as balancing them would change how other groups are balanced"
)

var (
	// alwaysIgnored are the labels that the autoscaler leaves out when it compares groups, whatever its cloud.
	alwaysIgnored = []string{
		corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
		"beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup",
	}
	// ignoredByCloud are those that it leaves out for one provider, and so not for the sandbox's.
	ignoredByCloud = map[string][]string{
		"aws": {
			"alpha.eksctl.io/nodegroup-name", "eks.amazonaws.com/nodegroup", "k8s.amazonaws.com/eniConfig", "lifecycle",
			"topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id",
		},
		"azure": {
			"agentpool", "kubernetes.azure.com/agentpool", "topology.disk.csi.azure.com/zone", "aksEngineVersion", "creationSource", "poolName",
			"resourceNameSuffix", "kubernetes.azure.com/consolidated-additional-properties", "kubernetes.azure.com/node-image-version",
		},
		"gce": {"topology.gke.io/zone"},
	}
)

// pair is two groups of about one size, which are similar to the sandbox's autoscaler if it ignores the labels that differ.
type pair struct {
	a, b   *group
	differ sets.Set[string]
}

// areSiblings is true for two zones of one cloud group.
func (pr pair) areSiblings() bool {
	return pr.a.family == pr.b.family && pr.a.cloud != nil && pr.a.cloud == pr.b.cloud
}

// setBalancing makes the sandbox balance the groups that the real autoscaler does, and the zones that a cloud would.
func (p *plan) setBalancing() {
	flags, pairs := p.autoscaler.flags, p.pairs()
	isOn, _ := strconv.ParseBool(flags.Last(config.BalanceFlag))
	siblings := filter(pairs, pair.areSiblings)
	if flags["balancing-label"] != nil {
		if !isOn {
			p.noteUnspread(siblings)
		}
		return
	}
	ignored := sets.New(slices.Concat(alwaysIgnored, flags[ignoreLabelFlag])...)
	known := ignored.Clone()
	if isOn {
		ignored.Insert(p.cloudsIgnoredLabels()...)
	}
	wider := ignored.Clone()
	for _, pr := range siblings {
		wider = wider.Union(pr.differ)
	}
	wouldJoin := func(pr pair) bool {
		return !pr.areSiblings() && wider.IsSuperset(pr.differ) && (!isOn || !ignored.IsSuperset(pr.differ))
	}
	if slices.ContainsFunc(pairs, wouldJoin) {
		p.noteUnspread(filter(siblings, func(pr pair) bool { return !isOn || !ignored.IsSuperset(pr.differ) }))
	} else if ignored = wider; !isOn && siblings != nil {
		flags[config.BalanceFlag], isOn = []string{"true"}, true
		p.guessed.state("Balancing is turned on, to spread a scale-up over the zones of one cloud group as the cloud would")
	}
	if added := sets.List(ignored.Difference(known)); isOn && len(added) > 0 {
		flags[ignoreLabelFlag] = slices.Concat(flags[ignoreLabelFlag], added)
	}
	if isOn {
		p.noteMixedTypes(pairs, ignored)
	}
}

func (p *plan) noteUnspread(siblings []pair) {
	for _, pr := range siblings {
		p.guessed.add(unspread, pr.a.family.description())
	}
}

func (p *plan) noteMixedTypes(pairs []pair, ignored sets.Set[string]) {
	if ignored.Has(corev1.LabelInstanceTypeStable) {
		return
	}
	for _, pr := range pairs {
		if !pr.areSiblings() && ignored.IsSuperset(pr.differ) && instanceType(pr.a.nodes[0]) != instanceType(pr.b.nodes[0]) {
			p.guessed.add("The sandbox may balance these groups, which differ only in instance type, though the real autoscaler does not", pr.a.name, pr.b.name)
		}
	}
}

// cloudsIgnoredLabels has only those that some group has. If the cloud is not named, any of them may be it.
func (p *plan) cloudsIgnoredLabels() []string {
	cloud := p.autoscaler.given.Last("cloud-provider")
	keys := ignoredByCloud[cloud]
	if cloud == "" || strings.Contains(cloud, "$") {
		keys = slices.Concat(slices.Collect(maps.Values(ignoredByCloud))...)
	}
	had := sets.New[string]()
	for _, g := range p.groups() {
		had = had.Union(sets.KeySet(g.configLabels()))
	}
	return filter(keys, had.Has)
}

func (g *group) configLabels() map[string]string {
	if g.family.zoned {
		return commonLabels(g.family.nodes)
	}
	return commonLabels(g.nodes)
}

func (p *plan) pairs() (pairs []pair) {
	groups := p.groups()
	labels := make([]map[string]string, len(groups))
	for i, a := range groups {
		labels[i] = a.configLabels()
		for j, b := range groups[:i] {
			if areOfOneSize(a.family.typical, b.family.typical) {
				differ := differingKeys(labels[i], labels[j]).Delete(corev1.LabelInstanceTypeStable, corev1.LabelInstanceType)
				pairs = append(pairs, pair{a, b, differ})
			}
		}
	}
	return pairs
}

func areOfOneSize(a, b *corev1.Node) bool {
	memory := a.Status.Capacity.Memory().AsApproximateFloat64() / b.Status.Capacity.Memory().AsApproximateFloat64()
	return a.Status.Capacity.Cpu().Value() == b.Status.Capacity.Cpu().Value() && math.Abs(memory-1) <= similarMemory &&
		a.Labels[corev1.LabelArchStable] == b.Labels[corev1.LabelArchStable] &&
		maps.Equal(extendedResources(a).Texts(), extendedResources(b).Texts())
}

func differingKeys(a, b map[string]string) sets.Set[string] {
	keys := sets.KeySet(a).SymmetricDifference(sets.KeySet(b))
	for key, value := range a {
		if b[key] != value {
			keys.Insert(key)
		}
	}
	return keys
}
