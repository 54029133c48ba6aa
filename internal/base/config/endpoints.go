package config

import (
	"time"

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

// Endpoints says which nodes get which Calico host endpoints.
type Endpoints struct {
	// Configured is true if the file has the key.
	Configured bool `yaml:"-"`
	// Enabled is nil to leave the choice to the command.
	Enabled *bool `yaml:"enabled,omitempty"`
	// Sidecar moves the loop from the provider's process into the autoscaler's pod.
	Sidecar bool           `yaml:"sidecar,omitempty"`
	Image   string         `yaml:"image" format:"containerImage"`
	Resync  time.Duration  `yaml:"resync"`
	Preset  string         `yaml:"preset,omitempty"`
	Rules   []EndpointRule `yaml:"rules,omitempty"`
}

// IsZero keeps the defaults out of a printed configuration, where they would turn host endpoints on.
func (e Endpoints) IsZero() bool { return !e.Configured }

// EndpointRule gives each node that it selects one endpoint, named <node>-<rule>.
type EndpointRule struct {
	Name         string `yaml:"name"`
	NodeSelector string `yaml:"nodeSelector" format:"selector"`
	// Interface may be empty with Address, to mean the interface that holds the node's address.
	Interface string `yaml:"interface,omitempty" format:"interface"`
	// Address puts the node's internal addresses in the endpoint. AllInterfaces implies it.
	Address  bool              `yaml:"address,omitempty"`
	Labels   map[string]string `yaml:"labels,omitempty" keys:"labelKey endpointLabel" format:"labelValue"`
	Profiles []string          `yaml:"profiles" format:"profile"`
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
	p.checkRuleNames("rules", rules)
	return rules, p.err()
}

func completeEndpointRules(rules []EndpointRule) {
	for i, rule := range rules {
		if rule.Interface == "" && !rule.Address {
			rules[i].Interface = AllInterfaces
		}
	}
}

func (p *problems) checkRuleNames(key string, rules []EndpointRule) {
	taken := map[string]string{}
	for i, rule := range rules {
		p.checkName(item(key, i)+".name", rule.Name, validation.DNS1123LabelMaxLength, taken)
	}
}
