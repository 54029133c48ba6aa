package masterkube

import (
	_ "embed"
	"io"
	"os/exec"
	"slices"
	"strings"
	"text/template"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/capacity"
)

// Summary describes a cluster that is up.
type Summary struct {
	Cluster string `json:"cluster"`
	Version string `json:"kubernetesVersion"`
	// ControlPlane is the VM's name.
	ControlPlane string `json:"controlPlane"`
	// Remote is true if that VM is on a host behind ssh.
	Remote  bool   `json:"remote,omitempty"`
	Address string `json:"address"`
	// Kubeconfig is the file in the state directory.
	Kubeconfig string `json:"kubeconfig"`
	// Context is empty if the user's own kubeconfig could not take one.
	Context string `json:"context,omitempty"`
	// Autoscaler is false if the user runs one, with CloudConfig.
	Autoscaler  bool       `json:"autoscalerDeployed"`
	CloudConfig string     `json:"cloudConfig"`
	Budget      Budget     `json:"budget"`
	Groups      []Room     `json:"groups"`
	Outdated    []Outdated `json:"outdated,omitempty"`
}

// Outdated is a node, and the keys of the config that it no longer matches.
type Outdated struct {
	Node string   `json:"node"`
	Keys []string `json:"keys"`
}

func (s *Summary) noteOutdated(node string, keys []string) {
	if len(keys) > 0 {
		s.Outdated = append(s.Outdated, Outdated{node, keys})
	}
}

// Budget has its sizes in bytes, and in MiB as status has them.
type Budget struct {
	config.Budget
	MemoryMiB int64 `json:"memoryMiB"`
	DiskMiB   int64 `json:"diskMiB"`
}

func summarizeBudget(b config.Budget) Budget {
	return Budget{b, int64(b.Memory / config.MiB), int64(b.Disk / config.MiB)}
}

// Room says how many nodes of a group the budget holds beside the control plane, with no other nodes.
type Room struct {
	Group string `json:"name"`
	CPUs  int    `json:"cpus"`
	Max   int    `json:"max"`
	Fit   int    `json:"fit"`
}

//go:embed summary.txt
var summaryTemplate string

// Write says how to reach the cluster and, after Create, what to try on it.
func (s Summary) Write(w io.Writer, mode Mode) error {
	_, err := exec.LookPath("kubectl")
	return template.Must(template.New("summary").Funcs(template.FuncMap{"join": strings.Join}).Parse(summaryTemplate)).Execute(w, map[string]any{
		"S": s, "Kubectl": s.kubectl(err == nil), "Example": mode == Create && len(s.Groups) > 0 && len(s.Outdated) == 0,
	})
}

// kubectl returns a command that reaches the cluster, whatever the current context is.
func (s Summary) kubectl(installed bool) string {
	switch {
	case !installed && s.Remote:
		return "multipass-autoscaler node shell " + s.ControlPlane + " -- sudo kubectl"
	case !installed:
		return "multipass exec --no-map-working-directory " + s.ControlPlane + " -- sudo kubectl"
	case s.Context == "":
		return `kubectl --kubeconfig "` + s.Kubeconfig + `"`
	}
	return "kubectl --context " + s.Context
}

// HalfMilliCPUs is a request of which a node holds only one, as its DaemonSets take a little too.
func (r Room) HalfMilliCPUs() int { return r.CPUs * 500 }

// room counts what the hosts hold beside the control plane. One whose memory is not known yet holds nothing.
func room(cfg *config.Config, others config.Budget, hosts ...provider.HostStatus) []Room {
	rooms := make([]Room, len(cfg.NodeGroups))
	for i, group := range cfg.NodeGroups {
		rooms[i] = Room{Group: group.Name, CPUs: group.CPUs, Max: group.Max}
		if len(hosts) == 0 {
			rooms[i].Fit = spaceOn(cfg.ControlPlaneHost(), cfg, others).Holds(capacity.Share(group.Shape))
		}
		for _, h := range hosts {
			if h.Budget.Memory > 0 && slices.Contains(h.Groups, group.Name) {
				rooms[i].Fit += spaceOn(h.Host, cfg, others).Holds(capacity.Share(group.Shape))
			}
		}
	}
	return rooms
}

func spaceOn(h config.Host, cfg *config.Config, others config.Budget) *capacity.Host {
	space := &capacity.Host{Budget: capacity.Share(h.Budget)}
	if h.Local() {
		space.Others = capacity.Share(others)
	}
	if h.ID() == cfg.ControlPlaneHost().ID() {
		space.Used = capacity.Share(cfg.ControlPlane)
	}
	return space
}
