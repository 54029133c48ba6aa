package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/lifecycle"
)

// machine1 and instance1 are what store format 1 has beside the fields that format 2 shares with it.
type machine1 struct {
	lifecycle.Spec
	Stage                                   string
	Dormant, Invited, Exposed, Doomed, Gone bool
	Unseen                                  time.Time
}

type instance1 struct {
	instance
	Force, Parked, Waking bool
}

// cluster1 is the part of cluster.json v1 that bears on the store.
type cluster1 struct {
	Address    string
	Behind     []string
	ConfigFile string
	Complete   bool
}

// migrate turns the records of format 1 into those of format 2.
func migrate(records map[string][]byte, options Options) error {
	var cluster cluster1
	if data, err := os.ReadFile(statedir.Record(options.StateDir)); err == nil {
		_ = json.Unmarshal(data, &cluster) // The commands that need a damaged one refuse it first.
	}
	var (
		old       table[machine1]
		instances table[instance1]
		l         ledger
	)
	err := errors.Join(
		old.load(machinePrefix, records, nil), instances.load(instancePrefix, records, nil),
		l.machines.load(machinePrefix, records, nil), l.instances.load(instancePrefix, records, nil), l.headers.load(headerKey, records, nil),
	)
	if err != nil || l.header() == nil {
		return err
	}
	groups, sameConfig := blueprint.New(options.Config, options.Bootstrap.Recipe), cluster.ranWithSameConfig(options)
	for name, was := range old.rows {
		m := l.machines.edit(name)
		was.convert(m, cmp.Or(instances.get(m.Instance), &instance1{}), cluster)
		if group := groups[m.Group]; group != nil {
			m.SelfJoining = !group.Join && (m.Owes.Node || !m.Owes.VM)
			// Each release has recipes of its own. Only a template is renewed for that alone, as it hands its disk on.
			if m.Role != lifecycle.RoleTemplate && sameConfig {
				m.Recipe = group.Recipe
			}
		}
	}
	for id := range instances.rows {
		l.instances.edit(id)
	}
	return l.encodeChanges(records)
}

// ranWithSameConfig goes by the files' times, as the earlier release kept no copy of the config. It wrote
// cluster.json at the end of each up and start.
func (c cluster1) ranWithSameConfig(options Options) bool {
	file := options.Config.Source.File
	config, configErr := os.Stat(file)
	record, recordErr := os.Stat(statedir.Record(options.StateDir))
	return c.Complete && c.ConfigFile == file && (file == "" || configErr == nil && recordErr == nil && config.ModTime().Before(record.ModTime()))
}

func (was *machine1) convert(m *lifecycle.Machine, in *instance1, cluster cluster1) {
	m.Spec, m.Goal, m.State = was.Spec, was.goal(in), was.state(m.Role, in, cluster)
	m.Owes = lifecycle.Debts{VM: was.Stage != "planned" && !was.Gone, Node: was.Exposed, Token: was.Invited}
	m.Unanswered = was.Unseen
	if was.Stage == "creating" && !was.Gone {
		m.Unanswered = m.Created
	}
	if (m.Owes.Node || m.State == lifecycle.Leading) && !slices.Contains(cluster.Behind, m.Name) {
		m.Endpoint = cluster.Address
	}
}

func (was *machine1) goal(in *instance1) lifecycle.Goal {
	switch {
	case was.Doomed, in.phase() == Draining:
		return removal(in.Force)
	case was.Dormant, in.Parked:
		return lifecycle.GoalStop
	case in.Waking:
		return lifecycle.GoalStart
	default:
		return lifecycle.GoalRun
	}
}

func (was *machine1) state(role lifecycle.Role, in *instance1, cluster cluster1) lifecycle.State {
	switch {
	case was.Doomed:
		return lifecycle.Removing
	case in.phase() == Draining && was.Exposed:
		return lifecycle.Draining
	case in.phase() == Stopped:
		return lifecycle.Stopped
	case in.phase() == Running:
		return lifecycle.Serving
	case was.Stage == "installed" && role == lifecycle.RoleTemplate:
		return lifecycle.Sealing
	case was.Stage != "prepared":
		// The old stages were named for the last work done, and the states are for the next.
		return map[string]lifecycle.State{
			"planned": lifecycle.Planned, "creating": lifecycle.Launching, "launched": lifecycle.Installing,
			"cloned": lifecycle.Resizing, "installed": lifecycle.Preparing, "sealed": lifecycle.Sealed,
		}[was.Stage]
	case role == lifecycle.RoleTemplate:
		return lifecycle.Cloneable
	case role == lifecycle.RoleControlPlane && cluster.Address == "":
		return lifecycle.Initializing
	case role == lifecycle.RoleControlPlane:
		return lifecycle.Leading
	case in.phase() == Joining:
		return lifecycle.Joining
	default:
		return lifecycle.Standby
	}
}
