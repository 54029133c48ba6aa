package config

import (
	"errors"
	"slices"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/yamlfile"
)

const ancestorAdvice = `this is the format of kubernetes-multipass-autoscaler. Start from "multipass-autoscaler config init", and move your values:
  machines          an entry of nodeGroups for each, with a name
  vcpus             a group's cpus
  memsize, disksize a group's memory and disk, with a unit: 2048 is 2048Mi
  minNode, maxNode  a group's min and max
  nodePrice         a group's pricePerHour
  cloud-init        a group's cloudInit
  mount-points      a group's mounts
  vm-provision      a group's join
  kubeadm           kubeadm.endpoint, tokenFile, caCertHash and joinArgs; all can be left out
  listen, image and kubeconfig keep their names. Leave out secret, default-machine, optionals and podPrice`

// refuseAncestor recognises the file of the older provider with nearly our name.
func refuseAncestor(root *yaml.Node) error {
	entries, _ := yamlfile.Entries(root)
	theirs := slices.DeleteFunc(entries, func(entry yamlfile.Entry) bool {
		return !slices.Contains([]string{"secret", "minNode", "maxNode", "default-machine", "machines"}, entry.Key.Value)
	})
	if len(theirs) < 2 {
		return nil
	}
	return errors.New(ancestorAdvice)
}
