package why

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// amounts is a ResourceList that is quick to compare, as every pod may be tried on every node.
type amounts struct {
	milliCPU, memory, pods int64
	others                 map[corev1.ResourceName]int64
}

func amountsOf(list corev1.ResourceList) (a amounts) {
	for name, quantity := range list {
		switch name {
		case corev1.ResourceCPU:
			a.milliCPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			a.memory = quantity.Value()
		case corev1.ResourcePods:
			a.pods = quantity.Value()
		default:
			a.addOther(name, quantity.Value())
		}
	}
	return a
}

func needsOf(p *corev1.Pod) amounts {
	needs := amountsOf(resourcehelper.PodRequests(p, resourcehelper.PodResourcesOptions{UseStatusResources: p.Spec.NodeName != ""}))
	needs.pods = 1
	return needs
}

func (a *amounts) add(other amounts, times int64) {
	a.milliCPU += times * other.milliCPU
	a.memory += times * other.memory
	a.pods += times * other.pods
	for name, amount := range other.others {
		a.addOther(name, times*amount)
	}
}

func (a *amounts) addOther(name corev1.ResourceName, amount int64) {
	if a.others == nil {
		a.others = map[corev1.ResourceName]int64{}
	}
	a.others[name] += amount
}

// exceeds leaves out what is not asked for, of which a node may have less than none.
func exceeds(need, free int64) bool { return need > 0 && need > free }

func (a *amounts) holds(needs *amounts) bool {
	if exceeds(needs.milliCPU, a.milliCPU) || exceeds(needs.memory, a.memory) || exceeds(needs.pods, a.pods) {
		return false
	}
	for name, need := range needs.others {
		if exceeds(need, a.others[name]) {
			return false
		}
	}
	return true
}

// shortages says of each resource by how much it falls short.
func (a *amounts) shortages(needs *amounts) (shortages []string) {
	check := func(name corev1.ResourceName, need, free int64) {
		if free = max(free, 0); exceeds(need, free) {
			shortages = append(shortages, fmt.Sprintf("%s %s (the pod asks for %s, and %s is free)",
				format(name, need-free), name, format(name, need), format(name, free)))
		}
	}
	check(corev1.ResourceCPU, needs.milliCPU, a.milliCPU)
	check(corev1.ResourceMemory, needs.memory, a.memory)
	check(corev1.ResourcePods, needs.pods, a.pods)
	for _, name := range slices.Sorted(maps.Keys(needs.others)) {
		check(name, needs.others[name], a.others[name])
	}
	return shortages
}

func format(name corev1.ResourceName, amount int64) string {
	const mebibyte = 1 << 20
	switch name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		return resource.NewQuantity((amount+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String()
	default:
		return resource.NewQuantity(amount, resource.DecimalSI).String()
	}
}
