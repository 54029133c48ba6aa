package importer

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/yamlfile"
)

const guessedBootTime = "90s"

// configGroup has only the keys that an import sets, so that the file stays short.
type configGroup struct {
	Name      string            `yaml:"name"`
	Min       int               `yaml:"min"`
	Max       int               `yaml:"max"`
	Zones     []string          `yaml:"zones,omitempty,flow"`
	CPUs      int64             `yaml:"cpus"`
	Memory    config.Size       `yaml:"memory"`
	Disk      config.Size       `yaml:"disk,omitempty"`
	Arch      string            `yaml:"arch,omitempty"`
	MaxPods   int64             `yaml:"maxPods,omitempty"`
	Reserved  config.Resources  `yaml:"reserved,flow"`
	Resources config.Resources  `yaml:"resources,omitempty"`
	BootTime  string            `yaml:"bootTime"`
	Labels    map[string]string `yaml:"labels,omitempty"`
	Taints    []string          `yaml:"taints,omitempty"`
}

func (p *plan) renderConfig() ([]byte, error) {
	var file struct {
		NodeGroups []configGroup `yaml:"nodeGroups"`
		Autoscaler struct {
			Defaults string       `yaml:"defaults"`
			Version  string       `yaml:"version,omitempty"`
			Flags    config.Flags `yaml:"flags"`
		} `yaml:"autoscaler"`
	}
	for _, f := range p.families {
		file.NodeGroups = append(file.NodeGroups, f.configGroups()...)
	}
	file.Autoscaler.Defaults, file.Autoscaler.Version = config.DefaultsUpstream, p.autoscaler.version
	// Zones would turn it on.
	file.Autoscaler.Flags = config.Flags{config.BalanceFlag: {"false"}}
	maps.Copy(file.Autoscaler.Flags, p.autoscaler.flags)
	p.guessed.state("A node takes " + guessedBootTime + " from its request until it is Ready; set bootTime if you know better")
	p.guessed.state("Prices are estimated from CPU and memory; set pricePerHour if you know them")

	text, err := yamlfile.Marshal(file)
	if err != nil {
		return nil, err
	}
	text = append([]byte("# The node groups and the autoscaler of an imported cluster. "+scenarioFile+" lists what was guessed.\n"), text...)
	if _, err := config.Parse(text, "."); err != nil {
		return nil, fmt.Errorf("the cluster's nodes do not make a valid config: %w", err)
	}
	return text, nil
}

func (f *family) configGroups() (groups []configGroup) {
	capacity := f.typical.Status.Capacity
	like := configGroup{
		CPUs: capacity.Cpu().Value(), Memory: config.Size(capacity.Memory().Value()), Disk: config.Size(capacity.StorageEphemeral().Value()),
		Arch: f.typical.Labels[corev1.LabelArchStable], MaxPods: f.typical.Status.Allocatable.Pods().Value(),
		Reserved: reserved(f.typical), Resources: extendedResources(f.typical), BootTime: guessedBootTime, Taints: taintsOf(f.typical),
	}
	if f.zoned {
		like.Name, like.Labels = f.name, commonLabels(f.nodes)
		like.Min, like.Max = f.limits()
		for _, g := range f.groups {
			like.Zones = append(like.Zones, g.zone)
		}
		return []configGroup{like}
	}
	for _, g := range f.groups {
		like.Name, like.Min, like.Max, like.Labels = g.name, g.min, g.max, commonLabels(g.nodes)
		groups = append(groups, like)
	}
	return groups
}

// reserved is what makes the sandbox's node offer exactly what the real one does.
func reserved(node *corev1.Node) config.Resources {
	capacity, allocatable := node.Status.Capacity, node.Status.Allocatable
	cpu := 1000*capacity.Cpu().Value() - allocatable.Cpu().MilliValue()
	memory := capacity.Memory().Value() - int64(extendedResources(node).HugePages()) - allocatable.Memory().Value()
	storage := capacity.StorageEphemeral().Value() - allocatable.StorageEphemeral().Value()
	return config.Resources{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(max(cpu, 0), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(memory, 0), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(max(storage, 0), resource.BinarySI),
	}
}

// extendedResources has huge pages too, but not the limits on volumes that old nodes list.
func extendedResources(node *corev1.Node) config.Resources {
	resources := config.Resources{}
	for name, amount := range node.Status.Allocatable {
		if amount.Sign() > 0 && (config.IsExtended(name) || config.PageSize(name) > 0) {
			resources[name] = amount
		}
	}
	return resources
}

func taintsOf(node *corev1.Node) (taints []string) {
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return slices.Compact(taints)
}
