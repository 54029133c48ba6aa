package config

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources holds Kubernetes quantities by the name of their resource.
type Resources map[corev1.ResourceName]resource.Quantity

// MarshalYAML writes each quantity as text.
func (r Resources) MarshalYAML() (any, error) { return r.Texts(), nil }

// Texts returns the quantities in their canonical form.
func (r Resources) Texts() map[string]string {
	texts := make(map[string]string, len(r))
	for name, amount := range r {
		texts[string(name)] = amount.String()
	}
	return texts
}

// PageSize is zero unless the resource is a size of huge pages.
func PageSize(name corev1.ResourceName) Size {
	text, isPages := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix)
	size, err := ParseQuantity(text)
	if !isPages || err != nil || size.String() != text || size.CmpInt64(int64(maxSize)) > 0 {
		return 0
	}
	return Size(max(size.Value(), 0))
}

// IsExtended reports whether a resource is one that Kubernetes leaves to others, such as nvidia.com/gpu.
func IsExtended(name corev1.ResourceName) bool {
	domain, _, qualified := strings.Cut(string(name), "/")
	return qualified && !strings.HasSuffix("."+domain, ".kubernetes.io") && !strings.HasPrefix(domain, "requests.")
}

// HugePages is the memory that they take together.
func (r Resources) HugePages() (total Size) {
	for name, amount := range r {
		if PageSize(name) > 0 {
			total += Size(amount.Value())
		}
	}
	return total
}

// GPU returns the resource for which the autoscaler takes a node for one with GPUs, or "".
func (r Resources) GPU() corev1.ResourceName {
	for _, name := range []corev1.ResourceName{"nvidia.com/gpu", "habana.ai/gaudi", "amd.com/gpu", "microsoft.com/directx"} {
		if amount := r[name]; !amount.IsZero() {
			return name
		}
	}
	return ""
}

func (p *problems) checkResources(key string, g NodeGroup) {
	for name, amount := range g.Resources {
		key := child(key+".resources", string(name))
		switch page := PageSize(name); {
		case amount.Sign() < 0 || amount.CmpInt64(int64(maxSize)) > 0 || amount.CmpInt64(amount.Value()) != 0:
			p.addf(key, "%s is out of range; use a whole amount, from 0 to %s", &amount, maxSize)
		case page > 0 && amount.Value()%int64(page) != 0:
			p.addf(key, "%s is not a whole number of pages; give the memory that they take together, such as %s", &amount, 64*page)
		case page > 0:
		case !IsExtended(name):
			p.addf(key, "is neither an extended resource, such as nvidia.com/gpu, nor huge pages, such as hugepages-2Mi; "+
				"the group's cpus, memory, disk and maxPods set the others")
		default:
			p.checkFormat(key, string(name), "labelKey")
		}
	}
	for name, amount := range g.Reserved {
		key := child(key+".reserved", string(name))
		if !slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name) {
			p.addf(key, "cannot be reserved; use cpu, memory or ephemeral-storage")
		} else if amount.Sign() < 0 || amount.CmpInt64(int64(maxSize)) > 0 {
			p.addf(key, "%s is out of range; use 0 to %s", &amount, maxSize)
		}
	}
	if _, set := p.lines[key+".maxPods"]; set {
		p.checkRange(key+".maxPods", g.MaxPods, 1, math.MaxInt32)
	}
}
