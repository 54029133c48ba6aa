package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// autoscalerSetup is how the sandbox is to run the autoscaler.
type autoscalerSetup struct {
	version string
	flags   config.Flags
	// given also has the flags that are not carried over.
	given config.Flags
}

var (
	releaseTag = regexp.MustCompile(`^v?(1\.(\d{1,3}))(\.\d+$)?`)
	// flagWord needs both dashes, as a word with one may be a secret value, and names are printed.
	flagWord = regexp.MustCompile(`(?s)^--([a-zA-Z][\w.-]*)(=(.*))?$`)
	// decidingFlag leaves out those for a cloud, for addresses, credentials and logs, and for APIs that the sandbox lacks.
	decidingFlag = regexp.MustCompile(`^(` + strings.Join(strings.Fields(`
		scale- scan-interval$ expander$ estimator$ balanc frequent-loops- parallel- salvo- fastpath- enforce- force- cordon-
		max-(node|bulk|drain|empty|graceful|scale-down|pod-eviction|total-unready|binpacking|allocatable|free)
		memory- cores-total$ gpu-total$ min-replica-count$ ok-total-unready-count$ new-pod-scale-up-delay$ expendable-
		node-delet node-group-backoff- initial-node-group-backoff- node-info-cache- unremovable- dynamic-node-delete-
		skip-nodes- ignore- startup-taint status-taint$ daemonset-eviction- drain-priority-config$ blocking-system-
		bypassed-scheduler-names$ enable-proactive-scaleup$ pod-injection-limit$`), "|") + `)`)
)

func (p *plan) readAutoscaler() {
	running := p.found.Autoscaler()
	if running.Name == "" {
		p.guessed.state("The autoscaler was not found, as where a cloud runs it, so its flags are upstream's defaults")
	}
	for _, other := range p.found.Autoscalers {
		if other.Kind != snapshot.KindPod && other != running {
			p.lost.add("The flags of further autoscalers", other.String())
		}
	}
	p.readRelease(running)
	p.autoscaler.given, p.autoscaler.flags = parseFlags(running.Args), config.Flags{}
	for name, values := range p.autoscaler.given {
		p.carryFlag(name, values)
	}
}

func (p *plan) readRelease(running *snapshot.Autoscaler) {
	switch match := releaseTag.FindStringSubmatch(running.Tag); {
	case running.Name == "":
	case match == nil:
		p.lost.state("The autoscaler's release, which the tag of its image does not tell")
	case number(match[2]) < config.OldestMinor:
		p.lost.add(fmt.Sprintf("The autoscaler's release, which is older than 1.%d", config.OldestMinor), match[0])
	default:
		p.autoscaler.version = match[1] + match[3]
	}
}

func (p *plan) carryFlag(name string, values []string) {
	if name == "expander" {
		all := strings.Split(values[len(values)-1], ",")
		kept := slices.DeleteFunc(slices.Clone(all), func(expander string) bool { return expander == "grpc" })
		if values = []string{strings.Join(kept, ",")}; len(kept) < len(all) {
			p.lost.state("The grpc expander, whose server is not in the sandbox")
		}
	}
	if !p.autoscaler.accepts(name, values) { // Of a flag that takes one value, the last counts.
		values = values[len(values)-1:]
	}
	switch {
	case name == "nodes", name == "expander" && values[0] == "":
	case !decidingFlag.MatchString(name):
		p.lost.add("Flags of the autoscaler that are for its cloud, its process or another API", name)
	case strings.Contains(strings.Join(p.autoscaler.given[name], ""), "$"):
		p.lost.add("Flags of the autoscaler whose value is in a variable", name)
	case !p.autoscaler.accepts(name, values):
		p.lost.add("Flags of the autoscaler that its release in the sandbox would refuse", name)
	default:
		p.autoscaler.flags[name] = values
	}
}

// accepts is true if a config may have the flag.
func (a autoscalerSetup) accepts(name string, values []string) bool {
	cfg := config.Default()
	cfg.Autoscaler.Version, cfg.Autoscaler.Flags = a.version, config.Flags{name: values}
	accepted := true
	refuse := func(string, string, ...any) { accepted = false }
	autoscaler.CheckFlags(cfg, refuse)
	autoscaler.CheckRelease(cfg, cfg.KubernetesVersion, refuse)
	return accepted
}

// parseFlags gives every flag at least one value.
func parseFlags(args []string) config.Flags {
	flags := config.Flags{}
	for i, word := range args {
		match := flagWord.FindStringSubmatch(word)
		if match == nil {
			continue
		}
		name, value := strings.ReplaceAll(match[1], "_", "-"), match[3]
		if match[2] == "" {
			value = "true"
			isSwitch := autoscalerSetup{}.accepts(name, nil)
			if !isSwitch && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				value = args[i+1]
			}
		}
		flags[name] = append(flags[name], value)
	}
	return flags
}

// settings are those that the real cluster's autoscaler goes by.
func (a autoscalerSetup) settings() autoscaler.Settings {
	return autoscaler.ReadSettings(autoscaler.Render(a.flags), autoscaler.NewestKnown)
}
