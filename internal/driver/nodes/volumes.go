package nodes

import (
	"context"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	volumehelper "k8s.io/component-helpers/storage/volume"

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
	claims, err := c.Client.CoreV1().PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, err
	}
	for _, claim := range claims.Items {
		// Its volume is being made, perhaps on that node.
		if node := claim.Annotations[volumehelper.AnnSelectedNode]; node != "" && claim.Spec.VolumeName == "" {
			found.pinned[node] = append(found.pinned[node], provider.Data{Holder: provider.ClaimPrefix + claim.Namespace + "/" + claim.Name})
		}
	}
	all, err := c.Client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil || len(all.Items) == 0 {
		return found, err
	}
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, err
	}
	for _, volume := range all.Items {
		data, claim := dataIn(&volume), volume.Spec.ClaimRef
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

// WatchClaims follows every PersistentVolume through an informer.
func (c *Cluster) WatchClaims(ctx context.Context, changed func(volume string, claim *provider.Claim)) error {
	return watchAll(ctx, c.Client.CoreV1().RESTClient(), "persistentvolumes", &corev1.PersistentVolume{}, func(name string, volume *corev1.PersistentVolume) {
		if volume == nil || volume.Spec.ClaimRef == nil || volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			changed(name, nil)
		} else {
			changed(name, &provider.Claim{Holder: dataIn(volume).Holder, Nodes: namesIn(volume.Spec.NodeAffinity.Required)})
		}
	})
}

func dataIn(volume *corev1.PersistentVolume) provider.Data {
	data := provider.Data{Holder: "volume " + volume.Name, HostPath: directoryOf(volume)}
	if claim := volume.Spec.ClaimRef; claim != nil {
		data.Holder = provider.ClaimPrefix + claim.Namespace + "/" + claim.Name
	}
	return data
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
	named := namesIn(affinity)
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

// namesIn returns the values that an affinity asks for. Each driver has a key of its own for a Node's name.
func namesIn(affinity *corev1.NodeSelector) (names []string) {
	for _, term := range affinity.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if requirement.Operator == corev1.NodeSelectorOpIn {
				names = append(names, requirement.Values...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
