package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const (
	// maxGroupName is what the name of the cluster, dev, leaves.
	maxGroupName = 48
	maxZoneName  = 30
	// maxWorkloadName leaves room for a hash and for the label that holds a Job's name.
	maxWorkloadName = 52
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func dnsLabel(text string, limit int) string {
	text = strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(text[:min(len(text), limit)], "-")
}

// freeName numbers the name if it is taken.
func freeName(wish string, limit int, taken func(string) bool) string {
	name := cmp.Or(dnsLabel(wish, limit), "unnamed")
	for number, base := 2, name; taken(name); number++ {
		suffix := fmt.Sprint("-", number)
		name = dnsLabel(base, limit-len(suffix)) + suffix
	}
	return name
}

func (p *plan) nameGroups() {
	taken := map[string]bool{"template": true, "control-plane": true}
	families := map[pool]int{}
	for _, f := range p.families {
		families[f.pool]++
	}
	for _, f := range p.families {
		wish := f.pool.name
		if wish == "" || families[f.pool] > 1 && f.pool.foundBy != byOwnLabel {
			wish += "-" + f.size()
		}
		f.zoned = f.dividesEvenly() && !f.hasZoneLabels
		suffixes, longest := f.zoneSuffixes()
		f.name = freeName(wish, maxGroupName-longest, func(name string) bool {
			return taken[name] || slices.ContainsFunc(suffixes, func(suffix string) bool { return taken[name+suffix] })
		})
		taken[f.name] = true
		for i, g := range f.groups {
			g.name = f.name + suffixes[i]
			taken[g.name] = true
		}
	}
}

func (f *family) size() string {
	capacity := f.typical.Status.Capacity
	return cmp.Or(instanceType(f.typical), fmt.Sprintf("cpu%d-mem%.0f", capacity.Cpu().Value(), capacity.Memory().AsApproximateFloat64()/(1<<30)))
}

func (f *family) zoneSuffixes() (suffixes []string, longest int) {
	if len(f.groups) == 1 {
		return []string{""}, 0
	}
	for _, g := range f.groups {
		suffix := "-" + freeName(cmp.Or(g.zone, "no-zone"), maxZoneName, func(zone string) bool { return slices.Contains(suffixes, "-"+zone) })
		suffixes, longest = append(suffixes, suffix), max(longest, len(suffix))
	}
	return suffixes, longest
}

// newRef names a workload that the real cluster does not have under that kind and name.
func (p *plan) newRef(kind, namespace, wish string) snapshot.Ref {
	ref := snapshot.Ref{Kind: kind, Namespace: namespace}
	ref.Name = freeName(wish, maxWorkloadName, func(name string) bool {
		ref.Name = name
		return p.names[ref]
	})
	p.names[ref] = true
	return ref
}
