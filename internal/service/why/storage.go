package why

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// storage holds the claims by namespace and name, and the rest by name.
type storage struct {
	claims  map[string]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes map[string]*storagev1.StorageClass
	// unclaimed holds the volumes of each class that wait for a claim.
	unclaimed map[string][]*corev1.PersistentVolume
}

func newStorage(objects Objects) storage {
	s := storage{
		claims: map[string]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
		classes: map[string]*storagev1.StorageClass{}, unclaimed: map[string][]*corev1.PersistentVolume{},
	}
	for i, claim := range objects.Claims.Items {
		s.claims[claim.Namespace+"/"+claim.Name] = &objects.Claims.Items[i]
	}
	for i, class := range objects.Classes.Items {
		s.classes[class.Name] = &objects.Classes.Items[i]
	}
	for i := range objects.Volumes.Items {
		volume := &objects.Volumes.Items[i]
		s.volumes[volume.Name] = volume
		if volume.Status.Phase == corev1.VolumeAvailable {
			s.unclaimed[volume.Spec.StorageClassName] = append(s.unclaimed[volume.Spec.StorageClassName], volume)
		}
	}
	return s
}

func claimNames(p *pod) (names []string) {
	for i := range p.Spec.Volumes {
		if volume := &p.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, ephemeral.VolumeClaimName(p.Pod, volume))
		}
	}
	return names
}

// awaited is for a pod whose node the scheduler has chosen, and which waits for a volume to be made there.
func (s storage) awaited(p *pod) (r reason, waits bool) {
	for _, name := range claimNames(p) {
		if claim := s.claims[p.Namespace+"/"+name]; claim != nil && claim.Spec.VolumeName == "" && claim.Annotations[volumehelper.AnnSelectedNode] != "" {
			return seen(Volume, "the volume of the claim %s is being made on %s", name, claim.Annotations[volumehelper.AnnSelectedNode]).
				unless("wait; if that lasts, see `kubectl describe pvc %s`", name), true
		}
	}
	return reason{}, false
}

// claimCheck needs a claim's volume to be, or to be made, where the node can reach it.
type claimCheck struct {
	reachable func(*node) bool
	explain   func(*node) reason
}

func (claimCheck) cause() Cause             { return Volume }
func (c claimCheck) allows(n *node) bool    { return c.reachable(n) }
func (c claimCheck) refusal(n *node) reason { return c.explain(n) }

func (s storage) checks(p *pod) (checks []check) {
	for _, name := range claimNames(p) {
		checks = append(checks, s.check(name, s.claims[p.Namespace+"/"+name]))
	}
	return checks
}

func (s storage) check(name string, claim *corev1.PersistentVolumeClaim) claimCheck {
	nowhere := func(problem, remedy string) claimCheck {
		return claimCheck{func(*node) bool { return false }, func(*node) reason { return inferred(Volume, "the claim %s %s", name, problem).unless("%s", remedy) }}
	}
	if claim == nil || claim.DeletionTimestamp != nil {
		return nowhere("does not exist, or is being deleted", "create the claim "+name)
	}
	volume, class := s.volumes[claim.Spec.VolumeName], s.classes[volumehelper.GetPersistentVolumeClaimClass(claim)]
	switch {
	case volume != nil:
		return claimCheck{
			func(n *node) bool { return volumehelper.CheckNodeAffinity(volume, n.Labels) == nil },
			func(n *node) reason {
				return inferred(Volume, "the volume of the claim %s needs %s", name, unmet(volume.Spec.NodeAffinity.Required, n)).
					unless("make room where the volume %s is, or add a group there", volume.Name)
			},
		}
	case class == nil:
		return nowhere("has no volume, and no StorageClass to make one", "create a volume or a StorageClass for the claim "+name)
	case ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer:
		return nowhere("has no volume yet, and its class "+class.Name+" does not wait for a node", "see `kubectl describe pvc "+name+"` for why it is not bound")
	}
	return claimCheck{
		func(n *node) bool { return s.offers(claim, class, n) },
		func(*node) reason {
			return inferred(Volume, "the class %s has no volume for the claim %s there, and can make none", class.Name, name).
				unless("create a volume that a group can reach, or widen the allowedTopologies of %s", class.Name)
		},
	}
}

// offers reports whether a claim that waits for its node could get a volume on this one.
func (s storage) offers(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, n *node) bool {
	allowed := func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(demand corev1.TopologySelectorLabelRequirement) bool {
			return !slices.Contains(demand.Values, n.Labels[demand.Key])
		})
	}
	if class.Provisioner != volumehelper.NotSupportedProvisioner && (len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, allowed)) {
		return true
	}
	found, _ := volumehelper.FindMatchingVolume(claim, s.unclaimed[class.Name], n.Node, nil, true, true) // An error is no match.
	return found != nil
}
