package config

import (
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// SidecarImage is the name under which `make image` builds the program's own image.
	SidecarImage = "localhost/multipass-autoscaler:dev"
	// PresetLokomotive selects the names and labels of Lokomotive's host endpoint controller.
	PresetLokomotive = "lokomotive"
	// AllowProfile is Calico's built-in profile that lets through what no policy decides on.
	AllowProfile = "projectcalico-default-allow"
	// AllInterfaces stands for the whole of a node's network namespace.
	AllInterfaces = "*"
	// Workers selects every node outside the control plane.
	Workers = "!node-role.kubernetes.io/control-plane"

	// MinResync is the shortest time between full listings.
	MinResync = time.Second
	// CalicoOwnerLabel marks Calico's automatic endpoints. Calico deletes any other endpoint that has it.
	CalicoOwnerLabel = "projectcalico.org/created-by"
)

var interfacePattern = regexp.MustCompile(`^(\*|[\w.-]{1,15})$`)

// Endpoints says which nodes get which Calico host endpoints.
type Endpoints struct {
	// Configured is true if the file has the key.
	Configured bool `yaml:"-"`
	// Enabled is nil to leave the choice to the command.
	Enabled *bool `yaml:"enabled,omitempty"`
	// Sidecar moves the loop from the provider's process into the autoscaler's pod.
	Sidecar bool           `yaml:"sidecar,omitempty"`
	Image   string         `yaml:"image"`
	Resync  time.Duration  `yaml:"resync"`
	Preset  string         `yaml:"preset,omitempty"`
	Rules   []EndpointRule `yaml:"rules,omitempty"`
}

// IsZero keeps the defaults out of a printed configuration, where they would turn host endpoints on.
func (e Endpoints) IsZero() bool { return !e.Configured }

// EndpointRule gives each node that it selects one endpoint, named <node>-<rule>.
type EndpointRule struct {
	Name         string `yaml:"name"`
	NodeSelector string `yaml:"nodeSelector"`
	// Interface may be empty with Address, to mean the interface that holds the node's address.
	Interface string `yaml:"interface,omitempty"`
	// Address puts the node's internal addresses in the endpoint. AllInterfaces implies it.
	Address  bool              `yaml:"address,omitempty"`
	Labels   map[string]string `yaml:"labels,omitempty"`
	Profiles []string          `yaml:"profiles"`
}

func defaultEndpointRule() EndpointRule {
	return EndpointRule{NodeSelector: Workers, Profiles: []string{AllowProfile}}
}

// ParseEndpointRules reads the value of endpoints.rules by itself.
func ParseEndpointRules(data []byte) ([]EndpointRule, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	p := newProblems()
	rules := decodeAs[[]EndpointRule](p, "rules", root)
	completeEndpointRules(rules)
	p.checkEndpointRules("rules", rules)
	return rules, p.err()
}

func completeEndpointRules(rules []EndpointRule) {
	for i, rule := range rules {
		if rule.Interface == "" && !rule.Address {
			rules[i].Interface = AllInterfaces
		}
	}
}

func (p *problems) checkEndpoints(e Endpoints) {
	p.checkContainerImage("endpoints.image", e.Image)
	p.checkDuration("endpoints.resync", e.Resync, MinResync)
	if e.Preset != "" {
		p.checkChoice("endpoints.preset", e.Preset, []string{PresetLokomotive})
	}
	p.checkEndpointRules("endpoints.rules", e.Rules)
}

func (p *problems) checkEndpointRules(key string, rules []EndpointRule) {
	taken := map[string]string{}
	for i, rule := range rules {
		key := item(key, i)
		p.checkName(key, rule.Name, validation.DNS1123LabelMaxLength, taken)
		p.checkEndpointRule(key, rule)
	}
}

func (p *problems) checkEndpointRule(key string, rule EndpointRule) {
	if _, err := labels.Parse(rule.NodeSelector); err != nil {
		p.addf(key+".nodeSelector", `%s is not a selector; write it as for kubectl --selector, such as "tier=batch,!gpu"`, quote(rule.NodeSelector))
	}
	if rule.Interface != "" && !interfacePattern.MatchString(rule.Interface) {
		p.addf(key+".interface", `%s is not an interface; use "*" or a name of at most 15 letters, digits, "_", "." and "-"`, quote(rule.Interface))
	}
	p.checkLabels(key+".labels", rule.Labels)
	if _, set := rule.Labels[CalicoOwnerLabel]; set {
		p.addf(child(key+".labels", CalicoOwnerLabel), "makes Calico delete the endpoint; remove it")
	}
	for i, profile := range rule.Profiles {
		if len(validation.IsDNS1123Subdomain(profile)) > 0 {
			p.addf(item(key+".profiles", i), "%s is not a profile's name; use one such as %s", quote(profile), AllowProfile)
		}
	}
}
