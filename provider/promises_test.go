package provider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
)

// promises judges the provider by what reaches the world, and trusts nothing in its memory.
type promises struct {
	violations []string
	// requesting is set from the start of a request until its commit.
	requesting bool
	// choosing is set while a request leaves the choice of nodes to the provider, without consent to lose data.
	choosing bool
	// ordered and released hold the instances that a request added, or asked to have removed.
	ordered, released map[string]bool
	// taken holds the VMs that the test deleted by hand.
	taken map[string]bool
}

func decode[T any](value []byte) (record T) {
	if value != nil {
		if err := json.Unmarshal(value, &record); err != nil {
			panic(err)
		}
	}
	return record
}

func (w *world) checkWrite(changes map[string][]byte) {
	requested := w.requesting
	w.requesting = false
	for key, value := range changes {
		if bytes.Contains(value, []byte(fakeToken)) {
			w.violate("promise 6: the token is in the store, under %s", key)
		}
		if id, ok := strings.CutPrefix(key, "instance/"); ok {
			w.checkInstance(id, value, requested)
		}
	}
	for key, value := range changes {
		if name, ok := strings.CutPrefix(key, "machine/"); ok && decode[machine](value).Doomed && !decode[machine](w.disk[key]).Doomed {
			w.checkDoom(name)
		}
	}
}

func (w *world) checkInstance(id string, value []byte, requested bool) {
	before, after := decode[instance](w.disk["instance/"+id]), decode[instance](value)
	leaves := (value == nil || after.phase() == Draining) && before.ID != "" && before.phase() != Draining
	switch {
	case requested && before.ID == "":
		w.ordered[id] = true
	case leaves && w.choosing && len(w.workloads[before.Machine].Data) > 0 && w.nodes[before.Machine] != nil && before.established():
		w.violate("promise 7: chose %s, which holds data", before.Machine)
	case requested && leaves:
		w.released[id] = true
	case leaves && w.taken[before.Machine], leaves && before.Own && before.phase() == Failed:
		delete(w.ordered, id)
	case leaves:
		w.violate("promise 3: %s left the target, and nobody asked for that", id)
	}
}

func (w *world) checkDoom(name string) {
	node, vm := w.nodes[name], w.vms[name]
	if in := decode[instance](w.disk["instance/"+decode[machine](w.disk["machine/"+name]).Instance]); vm != nil && vm.power == PowerDeleted &&
		in.ID != "" && in.established() && !w.released[in.ID] {
		w.violate("promise 7: gave up %s, which its user could still recover", name)
	}
	alive := vm != nil && vm.power == PowerRunning && serving(node) && node.Status.Conditions[0].LastTransitionTime.Time.Before(time.Now())
	if alive && !w.released[node.Spec.ProviderID] && !w.released[decode[machine](w.disk["machine/"+name]).Instance] {
		w.violate("promise 4: gave up the Ready node %s, and nobody asked for that", name)
	}
}

func (w *world) checkCall(operation, name string) {
	record := decode[machine](w.disk["machine/"+name])
	switch vm := w.vms[name]; {
	case vm != nil && !vm.ours:
		w.violate("promise 1: %s of %s, which we did not create", operation, name)
	case record.Name == "" || record.Stage == planned:
		w.violate("promise 2: %s of %s before the store says that it may exist", operation, name)
	case operation == "delete" && !record.Doomed:
		w.violate("promise 4: deletion of %s, which was never given up", name)
	case operation == "start" && record.Role == RoleTemplate && record.Stage == prepared:
		w.violate("booted the sealed template %s", name)
	}
}

// disagreement is empty once the VMs, the Nodes and the targets agree, with nothing left over.
func (w *world) disagreement(status Status) string {
	var wantVMs, wantNodes, problems []string
	targets, present := map[string]int{}, map[string]bool{}
	for _, in := range status.Instances {
		present[in.ID] = true
		targets[in.Group]++
		node, vm := w.nodes[in.Name], w.vms[in.Name]
		switch {
		case vm != nil && in.Phase == Stopped && vm.power == PowerStopped && (node == nil || secured(node)):
		case vm != nil && in.Phase == Running && serving(node) && node.Spec.ProviderID == in.ID && claimed(node) && !node.Spec.Unschedulable:
		default:
			problems = append(problems, fmt.Sprintf("%s (%s) is %s: %s %s", in.ID, in.Name, in.Phase, in.Detail, in.Errors))
		}
		wantVMs = append(wantVMs, in.Name)
		if node != nil {
			wantNodes = append(wantNodes, in.Name)
		}
	}
	for _, m := range status.Machines {
		if m.Role != RoleNode {
			wantVMs = append(wantVMs, m.Name)
		}
	}
	for _, group := range status.Groups {
		if group.Target != targets[group.Name] || group.Target < group.Min && group.LastError == "" {
			problems = append(problems, fmt.Sprintf("%s has target %d and %d instances", group.Name, group.Target, targets[group.Name]))
		}
	}
	for id := range w.ordered {
		if present[id] == w.released[id] {
			problems = append(problems, fmt.Sprintf("promise 3: %s: present %t, removal requested %t", id, present[id], w.released[id]))
		}
	}
	slices.Sort(wantVMs)
	slices.Sort(wantNodes)
	return strings.Join(problems, "\n") + cmp.Diff(fmt.Sprint(wantVMs), fmt.Sprint(w.ourVMs())) +
		cmp.Diff(wantNodes, slices.Sorted(maps.Keys(w.nodes))) + cmp.Diff(map[string]bool{}, w.tokens)
}

// misbeliefs counts as an autoscaler does, and is empty if it then waits for no node and finds none broken.
func (w *world) misbeliefs(p *Provider) (wrong string) {
	ready := map[string]int{}
	for name, node := range w.nodes {
		group, counted := p.GroupOf(node.Spec.ProviderID)
		switch leaving := slices.ContainsFunc(node.Spec.Taints, hasKey(LeavingTaint)); {
		case counted && serving(node) && !leaving && w.vms[name] != nil && w.vms[name].power == PowerRunning:
			ready[group.Name]++
		case counted || !leaving:
			wrong += fmt.Sprintf("promise 9: the autoscaler counts %s, which runs no pods\n", name)
		}
	}
	for _, group := range p.Groups() {
		if coming := group.Target - group.Hidden - ready[group.Name]; coming != 0 {
			wrong += fmt.Sprintf("promise 9: the autoscaler waits for %d nodes of %s\n", coming, group.Name)
		}
	}
	return wrong
}
