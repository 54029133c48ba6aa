package provider

import (
	"bytes"
	stdcmp "cmp"
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// promises judges the provider by what reaches the world, and trusts nothing in its memory.
type promises struct {
	violations []string
	// requesting is set while a request is under way.
	requesting bool
	// choosing is set while a request leaves the choice of nodes to the provider, without consent to lose data.
	choosing bool
	// destroying is set once down has been asked for.
	destroying bool
	// ordered and released hold the instances that a request added, or asked to have removed.
	ordered, released map[string]bool
	// taken holds the VMs that the test deleted by hand.
	taken map[string]bool
	// deferred holds those whose Node may go first, as their host has been away.
	deferred map[string]bool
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
	// The loop may commit while a request waits, so only the stack tells whose write this is.
	requested := w.destroying || w.requesting && bytes.Contains(debug.Stack(), []byte("(*harness).ask"))
	for key, value := range changes {
		if bytes.Contains(value, []byte(fakeToken)) {
			w.violate("promise 6: the token is in the store, under %s", key)
		}
		if id, ok := strings.CutPrefix(key, "instance/"); ok {
			w.checkInstance(id, value, requested)
		}
	}
	for key, value := range changes {
		if name, ok := strings.CutPrefix(key, "machine/"); ok && decode[lifecycle.Machine](value).State == lifecycle.Deferred {
			w.deferred[name] = true
		}
		if name, ok := strings.CutPrefix(key, "machine/"); ok && !w.destroying && givenUp(value) && !givenUp(w.disk[key]) {
			w.checkDoom(name)
		}
	}
}

func givenUp(record []byte) bool {
	return decode[lifecycle.Machine](record).State.GivenUp()
}

func (w *world) checkInstance(id string, value []byte, requested bool) {
	before, after := decode[instance](w.disk["instance/"+id]), decode[instance](value)
	leaves := (value == nil || after.phase() == Draining) && before.ID != "" && before.phase() != Draining
	switch {
	case requested && before.ID == "":
		w.ordered[id] = true
	case requested && leaves && w.choosing && len(w.workloads[before.Machine].Data) > 0 && w.nodes[before.Machine] != nil && before.established():
		w.violate("promise 7: chose %s, which holds data", before.Machine)
	case requested && leaves:
		w.released[id] = true
	case leaves && w.taken[before.Machine], leaves && before.Own && before.phase() == Failed:
		delete(w.ordered, id)
	case leaves && (before.Replace != nil || before.Replaces != ""):
		w.checkReplacement(before)
	case leaves:
		w.violate("promise 3: %s left the target, and nobody asked for that", id)
	}
}

// checkReplacement judges a removal that a rollout has made: of an old node, or of a new one that is not needed after all.
func (w *world) checkReplacement(old instance) {
	w.released[old.ID] = true
	options := stdcmp.Or(old.Replace, &RolloutOptions{DrainFirst: true})
	if len(w.workloads[old.Machine].Data) > 0 && !options.LoseData {
		w.violate("promise 7: a rollout has taken %s, which holds data", old.Machine)
	}
	for key, value := range w.disk {
		if in := decode[instance](value); strings.HasPrefix(key, "instance/") && in.Replaces == old.ID && in.hasRun() {
			return
		}
	}
	if !options.DrainFirst && old.Replaces == "" {
		w.violate("promise 3: a rollout has taken %s before its successor ran", old.Machine)
	}
}

func (w *world) checkDoom(name string) {
	node, vm := w.nodes[name], w.vms[name]
	if vm != nil && vm.leads {
		w.violate("promise 7: gave up the control plane %s", name)
	}
	if in := decode[instance](w.disk["instance/"+decode[lifecycle.Machine](w.disk["machine/"+name]).Instance]); vm != nil && vm.power == lifecycle.PowerDeleted &&
		in.ID != "" && in.established() && !w.released[in.ID] {
		w.violate("promise 7: gave up %s, which its user could still recover", name)
	}
	alive := vm != nil && !w.away[vm.host] && vm.power == lifecycle.PowerRunning && marks.TakesPods(node) && node.Status.Conditions[0].LastTransitionTime.Time.Before(time.Now())
	if alive && !w.released[node.Spec.ProviderID] && !w.released[decode[lifecycle.Machine](w.disk["machine/"+name]).Instance] {
		w.violate("promise 4: gave up the Ready node %s, and nobody asked for that", name)
	}
}

func (w *world) checkCall(operation, name string) {
	record := decode[lifecycle.Machine](w.disk["machine/"+name])
	switch vm := w.vms[name]; {
	case vm != nil && !vm.ours:
		w.violate("promise 1: %s of %s, which we did not create", operation, name)
	case !record.Owes.VM && !w.destroying:
		w.violate("promise 2: %s of %s before the store says that it may exist", operation, name)
	case operation == "delete" && record.State != lifecycle.Removing && !w.destroying:
		w.violate("promise 4: deletion of %s, which was never given up", name)
	case operation == "start" && record.State == lifecycle.Cloneable:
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
		case vm != nil && in.Phase == Stopped && vm.power == lifecycle.PowerStopped && (node == nil || marks.Secured(node)):
		case vm != nil && in.Phase == Running && marks.TakesPods(node) && node.Spec.ProviderID == in.ID && node.Annotations[marks.ProvisionedAnnotation] != "" && !node.Spec.Unschedulable:
		default:
			problems = append(problems, fmt.Sprintf("%s (%s) is %s: %s %s", in.ID, in.Name, in.Phase, in.Detail, in.Errors))
		}
		wantVMs = append(wantVMs, in.Name)
		if node != nil {
			wantNodes = append(wantNodes, in.Name)
		}
	}
	for _, m := range status.Machines {
		if m.Role != lifecycle.RoleNode && (m.Role != lifecycle.RoleControlPlane || !w.taken[m.Name]) {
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
		switch leaving := marks.HasTaint(node, marks.LeavingTaint); {
		case counted && marks.TakesPods(node) && !leaving && w.vms[name] != nil && w.vms[name].power == lifecycle.PowerRunning:
			ready[group.ID]++
		case counted || !leaving:
			wrong += fmt.Sprintf("promise 9: the autoscaler counts %s, which runs no pods\n", name)
		}
	}
	for _, group := range p.CloudGroups() {
		if coming := group.Target - ready[group.ID]; coming != 0 {
			wrong += fmt.Sprintf("promise 9: the autoscaler waits for %d nodes of %s\n", coming, group.ID)
		}
	}
	return wrong
}

// neglect is empty if every guest in service has the right time, has been offered every image, and knows where
// the control plane is.
func (w *world) neglect() (lacks string) {
	var endpoint string
	for _, vm := range w.vms {
		if vm.leads && vm.power == lifecycle.PowerRunning {
			endpoint = fakeDrivers{process: &process{world: w}}.Address("")
		}
	}
	for _, name := range w.ourVMs() {
		vm, record := w.vms[name], decode[lifecycle.Machine](w.disk["machine/"+name])
		if vm.power != lifecycle.PowerRunning || vm.registration == nil && !vm.leads {
			continue
		}
		if vm.clockLags {
			lacks += fmt.Sprintf("promise 10: the clock of %s lags\n", name)
		}
		if endpoint != "" && vm.endpoint != endpoint && !record.SelfJoining {
			lacks += fmt.Sprintf("promise 10: %s has the control plane at %q, and not at %s\n", name, vm.endpoint, endpoint)
		}
		for _, image := range w.library.list() {
			if record.Images[image.key()] == "" && vm.images[image.Name] != image.Digest {
				lacks += fmt.Sprintf("promise 10: %s lacks %s, and no error says so\n", name, image)
			}
		}
	}
	return lacks
}
