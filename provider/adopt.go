package provider

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/statedir"
)

// Adopt takes into the store the VMs that the cluster's Nodes prove to be ours, as after the store
// was lost, and returns their names.
func (p *Provider) Adopt() (adopted []string, err error) {
	err = p.update(func() error {
		if p.host.err != nil {
			return p.host.err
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

func (p *Provider) adopt(node *corev1.Node) error {
	name, id := node.Annotations[GroupAnnotation], node.Spec.ProviderID
	group := p.groups[name]
	if group == nil || name == controlPlaneGroup {
		return fmt.Errorf("%w: %s is in group %s; put that group back in the config first", ErrInvalid, node.Name, name)
	}
	index, _ := strconv.Atoi(node.Annotations[IndexAnnotation])
	created := node.CreationTimestamp.Time
	p.vms.put(node.Name, &machine{
		Name: node.Name, Role: RoleNode, Group: name, Shape: group.Shape, Created: created,
		Stage: prepared, Instance: id, Exposed: true,
	})
	p.instances.put(id, &instance{
		ID: id, Group: name, Index: index, Machine: node.Name, History: []Transition{{Phase: Pending, At: created}},
	})
	p.enter(id, Running, "Adopted", "adopted")
	p.setPower(node.Name, PowerUnknown)
	return nil
}

// orphans returns the VMs that are not in the store although their Nodes bear all our marks, and
// that no other store has.
func (p *Provider) orphans() []string {
	var orphans []string
	for _, name := range slices.Sorted(maps.Keys(p.nodes)) {
		node, cluster := p.nodes[name], p.config.Cluster
		if p.vms.get(name) != nil || p.instances.get(node.Spec.ProviderID) != nil || p.host.listing[name] == "" {
			continue
		}
		group := node.Annotations[GroupAnnotation]
		// A listing can be older than our own deletion of the VM, and the watch older than that of its Node.
		if p.vm(name).power != PowerAbsent && node.Annotations[ProvisionedAnnotation] == cluster &&
			strings.HasPrefix(name, cluster+"-"+group+"-") &&
			strings.HasPrefix(node.Spec.ProviderID, providerIDScheme+cluster+"/"+group+"/") && !p.ownedElsewhere(node) {
			orphans = append(orphans, name)
		}
	}
	return orphans
}

// ownedElsewhere reports whether the Node names another state directory, which still has its store.
func (p *Provider) ownedElsewhere(node *corev1.Node) bool {
	dir := node.Annotations[StoreAnnotation]
	if dir == "" || statedir.Same(dir, p.stateDir) {
		return false
	}
	_, err := os.Stat(filepath.Join(dir, storeFile))
	return !errors.Is(err, fs.ErrNotExist)
}
