package nodes

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"multipass-autoscaler/provider"
)

// volumes are the PersistentVolumes that live on a node's disk.
type volumes struct {
	// pinned holds, by Node, those that name theirs. They need no pod to be at stake.
	pinned map[string][]provider.Data
	// unpinned holds, by claim, the directory of those that are wherever their pod is.
	unpinned map[string]string
}

func (c *Cluster) localVolumes(ctx context.Context) (volumes, error) {
	found := volumes{pinned: map[string][]provider.Data{}, unpinned: map[string]string{}}
	all, err := c.Client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil || len(all.Items) == 0 {
		return found, err
	}
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, err
	}
	for _, volume := range all.Items {
		data := provider.Data{Holder: "volume " + volume.Name, HostPath: directoryOf(&volume)}
		claim := volume.Spec.ClaimRef
		if claim != nil {
			data.Holder = "claim " + claim.Namespace + "/" + claim.Name
		}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			for _, node := range holders(affinity.Required, data.HostPath != "", nodes.Items) {
				found.pinned[node] = append(found.pinned[node], data)
			}
		} else if claim != nil && data.HostPath != "" {
			found.unpinned[claim.Namespace+"/"+claim.Name] = data.HostPath
		}
	}
	return found, nil
}

func directoryOf(volume *corev1.PersistentVolume) string {
	switch source := volume.Spec.PersistentVolumeSource; {
	case source.Local != nil:
		return path.Clean(source.Local.Path)
	case source.HostPath != nil:
		return path.Clean(source.HostPath.Path)
	}
	return ""
}

// holders returns the Nodes that may hold a volume's data. A driver's volume is on a node if it names that
// node, and not if it only needs a zone.
func holders(affinity *corev1.NodeSelector, isDirectory bool, nodes []corev1.Node) (names []string) {
	var named []string
	for _, term := range affinity.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			named = append(named, requirement.Values...)
		}
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(affinity)
	for i, node := range nodes {
		if isDirectory || slices.Contains(named, node.Name) {
			if matches, err := selector.Match(&nodes[i]); matches || err != nil {
				names = append(names, node.Name)
			}
		}
	}
	return names
}
