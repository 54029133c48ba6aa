package provider

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// Adopt takes into the store the VMs that the cluster's Nodes prove to be ours, as after the store
// was lost, and returns their names.
func (p *Provider) Adopt() (adopted []string, err error) {
	err = p.update(func() error {
		if err := allFailing(p.hosts); err != nil {
			return err
		}
		adopted = p.orphans()
		for _, name := range adopted {
			if err := p.adopt(p.nodes[name]); err != nil {
				return err
			}
		}
		return nil
	})
	return adopted, err
}

func (f *fleet) adopt(node *corev1.Node) error {
	name, id := node.Annotations[marks.GroupAnnotation], node.Spec.ProviderID
	group := f.groups[name]
	if group == nil || name == blueprint.ControlPlane {
		return fmt.Errorf("%w: %s is in group %s; put that group back in the config first", ErrInvalid, node.Name, name)
	}
	index, _ := strconv.Atoi(node.Annotations[marks.IndexAnnotation])
	created, h := node.CreationTimestamp.Time, f.listedOn(node.Name)
	f.machines.put(node.Name, &lifecycle.Machine{
		Name: node.Name, Created: created, Host: h.ID(), Network: h.Network, Group: name, Shape: group.Shape,
		Role: lifecycle.RoleNode, Goal: lifecycle.GoalRun, State: lifecycle.Serving, Owes: lifecycle.Debts{VM: true, Node: true},
		Instance: id, Endpoint: f.observeCluster().Endpoint,
	})
	in := &instance{ID: id, Group: name, Index: index, Machine: node.Name, History: []Transition{{Phase: Pending, At: created}}}
	f.instances.put(id, in)
	f.enter(in, Running, "Adopted", "adopted")
	f.vm(node.Name).tell(lifecycle.PowerUnchecked, &h.listing, f.clock.now)
	return nil
}

// orphans returns the VMs that are not in the store although their Nodes bear all our marks, and
// that no other store has.
func (f *fleet) orphans() []string {
	var orphans []string
	for _, name := range slices.Sorted(maps.Keys(f.nodes)) {
		node, cluster := f.nodes[name], f.config.Cluster
		if f.machines.get(name) != nil || f.instances.get(node.Spec.ProviderID) != nil || f.listedOn(name) == nil {
			continue
		}
		group := node.Annotations[marks.GroupAnnotation]
		// A listing can be older than our own deletion of the VM, and the watch older than that of its Node.
		if f.vm(name).power != lifecycle.PowerAbsent && node.Annotations[marks.ProvisionedAnnotation] == cluster &&
			strings.HasPrefix(name, cluster+"-"+group+"-") &&
			strings.HasPrefix(node.Spec.ProviderID, providerIDScheme+cluster+"/"+group+"/") && !ownedElsewhere(node, f.stateDir) {
			orphans = append(orphans, name)
		}
	}
	return orphans
}

// ownedElsewhere reports whether the Node names another state directory, which still has its store.
func ownedElsewhere(node *corev1.Node, stateDir string) bool {
	dir := node.Annotations[marks.StoreAnnotation]
	return dir != "" && !statedir.Same(dir, stateDir) && HasStore(dir)
}
