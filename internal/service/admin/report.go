package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// Report is the status as a person reads it. What needs attention comes before the list of VMs,
// which may be long.
func Report(status *adminpb.StatusResponse, now time.Time) string {
	sections := []string{
		summary(status, now),
		list("Problems", problems(status)),
		list("Nodes that no longer match the config, which `rollout` replaces", Outdated(status)),
		hostTable(status.GetHosts()),
		groupTable(status.GetGroups()),
		FaultTable(status.GetFaults(), now),
		pendingTable(status),
		machineTable(status, now),
		list("Last errors", lastErrors(status)),
	}
	return strings.Join(withoutEmpty(sections), "\n")
}

func summary(status *adminpb.StatusResponse, now time.Time) string {
	autoscaler := "has not called since the provider started"
	if last := status.GetLastRefresh(); last != nil {
		autoscaler = "last called " + age(last, now) + " ago"
	}
	rows := [][]string{
		{"Cluster:", status.GetCluster()},
		{"Listening:", strings.Join(status.GetAddresses(), ", ")},
		{"Metrics:", status.GetMetricsUrl()},
		{"Autoscaler:", autoscaler},
		{"In use:", budget(status.GetUsed(), status.GetBudget())},
	}
	if others := status.GetUsedByOthers(); others.GetMemoryMib()+others.GetDiskMib() > 0 {
		rows = append(rows, []string{"Other clusters:", size(others.GetMemoryMib()) + " memory, " + size(others.GetDiskMib()) + " disk, of the same budget"})
	}
	if failed := status.GetFailedHandshakes(); failed != nil {
		rows = append(rows, []string{"Failed TLS:", fmt.Sprintf("%d, the last %s ago %s", failed.GetCount(), age(failed.GetLastTime(), now), failed.GetLastError())})
	}
	return table(rows)
}

func budget(used, limit *adminpb.Resources) string {
	share := func(used, limit int32, format func(int32) string) string {
		if limit == 0 {
			return format(used)
		}
		return format(used) + " of " + format(limit)
	}
	return fmt.Sprintf("%s memory, %s disk, %s CPUs",
		share(used.GetMemoryMib(), limit.GetMemoryMib(), size),
		share(used.GetDiskMib(), limit.GetDiskMib(), size),
		share(used.GetCpus(), limit.GetCpus(), number))
}

func size(mib int32) string {
	if mib == 0 {
		return "0"
	}
	return (config.Size(mib) * config.MiB).String()
}

func number(n int32) string { return strconv.Itoa(int(n)) }

func problems(status *adminpb.StatusResponse) []string {
	if len(status.GetOrphans()) == 0 {
		return status.GetProblems()
	}
	orphans := "the store does not know these nodes of ours, which `node adopt` takes back: " + strings.Join(status.GetOrphans(), ", ")
	return append(slices.Clone(status.GetProblems()), orphans)
}

func hostTable(hosts []*adminpb.Host) string {
	if len(hosts) == 0 {
		return ""
	}
	rows := [][]string{{"HOST", "STATE", "SSH", "NETWORK", "ARCH", "IN USE"}}
	for _, host := range hosts {
		name := host.GetName()
		if host.GetRetired() {
			name += ",retired"
		}
		rows = append(rows, []string{
			cmp.Or(name, none), host.GetState(), cmp.Or(host.GetSsh(), none), cmp.Or(host.GetNetwork(), none), cmp.Or(host.GetArch(), none), budget(host.GetUsed(), host.GetBudget()),
		})
	}
	return table(rows)
}

func groupTable(groups []*adminpb.Group) string {
	rows := [][]string{{"GROUP", "READY", "MIN", "MAX", "CPUS", "MEMORY", "DISK", "STANDBY"}}
	for _, group := range groups {
		name, shape := group.GetName(), group.GetShape()
		if group.GetRetired() {
			name += ",retired"
		}
		rows = append(rows, []string{
			name, fmt.Sprintf("%d/%d", group.GetReady(), group.GetTarget()), number(group.GetMin()), number(group.GetMax()),
			number(shape.GetCpus()), size(shape.GetMemoryMib()), size(shape.GetDiskMib()), standby(group),
		})
	}
	return table(rows)
}

func standby(group *adminpb.Group) string {
	var parts []string
	add := func(ready, wanted int32, power lifecycle.Power) {
		if ready > 0 || wanted > 0 {
			parts = append(parts, fmt.Sprintf("%d/%d %s", ready, wanted, power))
		}
	}
	add(group.GetStandbyReady().GetRunning(), group.GetStandbyWanted().GetRunning(), lifecycle.PowerRunning)
	add(group.GetStandbyReady().GetSuspended(), group.GetStandbyWanted().GetSuspended(), lifecycle.PowerSuspended)
	add(group.GetStandbyReady().GetStopped(), group.GetStandbyWanted().GetStopped(), lifecycle.PowerStopped)
	return cmp.Or(strings.Join(parts, ", "), none)
}

// machineTable lists the instances, and then the VMs that have none.
func machineTable(status *adminpb.StatusResponse, now time.Time) string {
	rows := [][]string{{"NAME", "HOST", "GROUP", "ROLE", "PHASE", "ADDRESS", "AGE", "NOTE"}}
	machines := machinesByName(status)
	for _, instance := range status.GetInstances() {
		requested := none
		if history := instance.GetHistory(); len(history) > 0 {
			requested = age(history[0].GetTime(), now)
		}
		rows = append(rows, []string{
			NameOf(instance), cmp.Or(instance.GetHost(), none), instance.GetGroup(), string(lifecycle.RoleNode), phase(instance), cmp.Or(instance.GetAddress(), none),
			requested, noteOn(instance, machines[instance.GetName()]),
		})
		delete(machines, instance.GetName())
	}
	for _, machine := range status.GetMachines() {
		if machines[machine.GetName()] != nil {
			rows = append(rows, []string{
				machine.GetName(), cmp.Or(machine.GetHost(), none), cmp.Or(machine.GetGroup(), none), machine.GetRole(), machine.GetPower(), none,
				age(machine.GetCreated(), now), machine.GetActivity(),
			})
		}
	}
	if len(rows) == 1 {
		return "There are no VMs.\n"
	}
	for i := 0; i < len(rows) && len(status.GetHosts()) == 0; i++ {
		rows[i] = slices.Delete(rows[i], 1, 2)
	}
	return table(rows)
}

func phase(instance *adminpb.Instance) string {
	if instance.GetPhase() == string(provider.Running) && !instance.GetReady() {
		return "running,NotReady"
	}
	return instance.GetPhase()
}

// lastErrors gives each error once, with the names of all that have it.
func lastErrors(status *adminpb.StatusResponse) []string {
	var entries []string
	names := map[string][]string{}
	add := func(name string, messages ...string) {
		for _, message := range messages {
			if message == "" || slices.Contains(names[message], name) {
				continue
			}
			if names[message] == nil {
				entries = append(entries, message)
			}
			names[message] = append(names[message], name)
		}
	}
	for _, instance := range status.GetInstances() {
		add(NameOf(instance), instance.GetFailure().GetMessage())
		add(NameOf(instance), instance.GetErrors()...)
	}
	for _, machine := range status.GetMachines() {
		add(machine.GetName(), machine.GetLastError())
	}
	for _, group := range status.GetGroups() {
		add("group "+group.GetName(), group.GetLastError())
	}
	for i, message := range entries {
		entries[i] = strings.Join(names[message], ", ") + ": " + message
	}
	return entries
}
