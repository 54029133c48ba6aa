package blueprint

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

// The settings, beside the shape, that the scheduler sees of a node.
const (
	labelsKey    = "labels"
	taintsKey    = "taints"
	resourcesKey = "resources"
	maxPodsKey   = "maxPods"
	reservedKey  = "reserved"
)

// revisionOf holds digests, because some settings have secrets. They are stored, so each must keep its form.
func revisionOf(cfg *config.Config, group config.NodeGroup) map[string]string {
	taints := make([]string, len(group.Taints))
	for i, taint := range group.Taints {
		taints[i] = taint.ToString()
	}
	slices.Sort(taints)
	settings := map[string]any{
		labelsKey: group.Labels, taintsKey: taints,
		"image": group.Image, "join": group.Join, "cloudInit": map[string]any(group.CloudInit),
		"kubeadm":       []any{cfg.Kubeadm.KubeletArgs, cfg.Kubeadm.JoinArgs, cfg.Kubeadm.KubeletPatches()},
		"preloadImages": slices.Sorted(slices.Values(cfg.PreloadImages)),
		"proxy":         []any{cfg.Proxy.HTTP, cfg.Proxy.HTTPS, cfg.Proxy.NoProxy},
	}
	// These are left out where they are not set, as they are in older records.
	for key, amounts := range map[string]config.Resources{resourcesKey: group.Resources, reservedKey: group.Reserved} {
		if len(amounts) > 0 {
			settings[key] = amounts.Texts()
		}
	}
	if group.MaxPods > 0 {
		settings[maxPodsKey] = strconv.Itoa(group.MaxPods)
	}
	revision := map[string]string{}
	for key, value := range settings {
		revision[key] = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", value))) // fmt sorts maps
	}
	return revision
}

// RevisionOf is for a node whose making was not recorded. It takes the config's word for all that the Node does not show.
func (g *Group) RevisionOf(node *corev1.Node) map[string]string {
	revision := maps.Clone(g.Revision)
	if !labels.SelectorFromSet(g.Labels).Matches(labels.Set(node.Labels)) {
		delete(revision, labelsKey)
	}
	for _, taint := range g.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value }) {
			delete(revision, taintsKey)
		}
	}
	return revision
}

// Differences returns the keys of the config that have changed since a node was made.
func (g *Group) Differences(m *lifecycle.Machine) (keys []string) {
	if g.Retired {
		return nil
	}
	differs := map[string]bool{
		"cpus": m.Shape.CPUs != g.CPUs, "memory": m.Shape.Memory != g.Memory, "disk": m.Shape.Disk != g.Disk,
		// An adopted machine has no recipe, and its mounts are not known.
		"mounts": !maps.Equal(m.Mounts, g.Mounts) && m.Recipe != "",
	}
	for _, revision := range []map[string]string{g.Revision, m.Revision} {
		for key := range revision {
			differs[key] = g.differsIn(m, key)
		}
	}
	maps.DeleteFunc(differs, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(differs))
}

// Resembles reports whether the scheduler would treat a node as it would a new one.
func (g *Group) Resembles(m *lifecycle.Machine) bool {
	return g.Retired || m.Shape == g.Shape && !g.differsIn(m, labelsKey) && !g.differsIn(m, taintsKey) && g.OffersAlike(m)
}

// OffersAlike reports whether a node gives pods as much of its VM as a new one would.
func (g *Group) OffersAlike(m *lifecycle.Machine) bool {
	return g.HasResources(m) && !g.differsIn(m, maxPodsKey) && !g.differsIn(m, reservedKey)
}

// HasResources reports whether a node was made with the group's extended resources and huge pages.
func (g *Group) HasResources(m *lifecycle.Machine) bool { return !g.differsIn(m, resourcesKey) }

func (g *Group) differsIn(m *lifecycle.Machine, key string) bool {
	return m.Revision != nil && m.Revision[key] != g.Revision[key]
}
