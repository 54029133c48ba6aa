package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/base/config"
)

// unneededTaint is how the autoscaler marks a node that it means to remove.
const unneededTaint = "DeletionCandidateOfClusterAutoscaler"

// Status reports on every group, instance and VM.
func (p *Provider) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := Status{
		Cluster:      p.config.Cluster,
		Budget:       p.config.Budget,
		Used:         config.Budget(p.used()),
		UsedByOthers: config.Budget(p.others),
		Faults:       slices.DeleteFunc(slices.Clone(p.faults.active), Fault.expired),
		Orphans:      p.orphans(),
	}
	ready := map[string]int{}
	for _, in := range p.instances.all() {
		report := p.instanceStatus(in)
		status.Instances = append(status.Instances, report)
		if report.Ready && report.Phase == Running {
			ready[in.Group]++
		}
		if report.Obstacle != "" {
			status.Problems = append(status.Problems, in.Machine+" is held: "+report.Obstacle)
		}
	}
	pools := p.pools()
	for _, group := range p.Groups() {
		status.Groups = append(status.Groups, p.groupStatus(group, ready[group.Name], pools[group.Name]))
	}
	for _, m := range p.vms.all() {
		if !m.Gone {
			status.Machines = append(status.Machines, p.machineStatus(m))
		}
	}
	if unfit := p.host.backend.Unfit; unfit != "" {
		status.Problems = append(status.Problems, unfit)
	}
	for _, problem := range []error{p.host.err, p.storeError} {
		if problem != nil {
			status.Problems = append(status.Problems, problem.Error())
		}
	}
	return status
}

func (p *Provider) groupStatus(group Group, ready int, pool []*machine) GroupStatus {
	status := GroupStatus{Group: group, Ready: ready, LastError: cmp.Or(
		p.lastError(backoffKey{RoleNode, group.Name}),
		p.lastError(backoffKey{RoleStandby, group.Name}),
		p.lastError(backoffKey{RoleTemplate, p.groups[group.Name].recipe}),
	)}
	for _, m := range pool {
		switch vm := p.vm(m.Name); {
		case m.Stage != prepared || vm.guest.busy():
		case p.asleep(m):
			status.Waiting.Stopped++
		case !m.Dormant && vm.power == PowerRunning:
			status.Waiting.Running++
		}
	}
	return status
}

func (p *Provider) machineStatus(m *machine) MachineStatus {
	vm, in := p.vm(m.Name), p.instances.get(m.Instance)
	return MachineStatus{
		Name: m.Name, Role: m.Role, Group: m.Group, Shape: m.Shape, Created: m.Created,
		Power: vm.power, Activity: cmp.Or(vm.guest.activity, vm.api.activity),
		Parked: in != nil && in.Parked, Asleep: m.Dormant,
		LastError: cmp.Or(append(p.machineErrors(m), "")...),
	}
}

func (p *Provider) machineErrors(m *machine) []string {
	vm := p.vm(m.Name)
	all := slices.Concat([]string{vm.guest.retry.lastError}, m.MountErrors, slices.Sorted(maps.Values(m.Images)))
	if vm.api.last != drainActivity {
		all = append(all, vm.api.retry.lastError)
	}
	return slices.DeleteFunc(all, func(message string) bool { return message == "" })
}

func (p *Provider) instanceStatus(in *instance) InstanceStatus {
	node := p.nodes[in.Machine]
	status := InstanceStatus{
		InstanceState: in.state(), Group: in.Group, Index: in.Index, Name: in.Machine,
		Ready: serving(node), Held: held(node), Obstacle: p.obstacle(in), History: in.History,
	}
	if m := p.vms.get(in.Machine); m != nil && in.phase() != Failed {
		status.Errors = p.machineErrors(m)
	}
	if node != nil {
		for _, address := range node.Status.Addresses {
			if address.Type == corev1.NodeInternalIP {
				status.Address = cmp.Or(status.Address, address.Address)
			}
		}
	}
	switch {
	case in.launching():
		status.Detail = p.launchDetail(in)
	case in.established():
		status.Detail = p.nodeDetail(in, node)
	case in.phase() == Draining && in.Machine != "":
		vm := p.vm(in.Machine)
		if status.Detail = cmp.Or(vm.guest.activity, vm.api.activity); !p.vms.get(in.Machine).Doomed && vm.api.last == drainActivity {
			status.Detail = cmp.Or(vm.api.retry.lastError, status.Detail)
		}
	}
	return status
}

// launchDetail says what an instance that is not yet a node waits for.
func (p *Provider) launchDetail(in *instance) string {
	m, node := p.vms.get(in.Machine), p.nodes[in.Machine]
	switch {
	case NodeReady(node) && awaitsAdmission(node):
		return cmp.Or(p.vm(m.Name).guest.retry.lastError, "waiting for its network")
	case node != nil:
		return notReadyDetail(node)
	case p.host.err != nil:
		return p.host.err.Error()
	case m == nil:
		return cmp.Or(p.request(in).waitingFor, "waiting for a VM")
	}
	vm, template := p.vm(m.Name), p.templateFor(m.Recipe)
	switch {
	case vm.guest.busy():
		return vm.guest.activity
	case vm.joined || m.Stage == prepared && !p.groups[m.Group].Join:
		return "waiting for the kubelet to register"
	case m.Stage == planned && template != nil && template.Stage != prepared:
		return "waiting for the template: " + cmp.Or(p.vm(template.Name).guest.activity, "queued")
	case m.exists() && vm.power != PowerRunning && !vm.power.startable():
		return "the VM is " + string(vm.power)
	}
	return cmp.Or(vm.guest.retry.lastError, "queued")
}

func notReadyDetail(node *corev1.Node) string {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return "the Node is not Ready: " + condition.Message
		}
	}
	return "waiting for the Node"
}

// nodeDetail says what is wrong with a node, or else why it stays.
func (p *Provider) nodeDetail(in *instance, node *corev1.Node) string {
	vm := p.vm(in.Machine)
	group, _ := p.Group(in.Group)
	switch {
	case p.obstacle(in) != "":
		return "held; see the problems"
	case in.Waking:
		return "starting"
	case in.Parked && in.phase() == Running:
		return "stopping"
	case in.phase() == Stopped:
		return "kept until 'node start' or 'node delete'"
	case vm.power != PowerRunning:
		return "the VM is " + string(vm.power)
	case node == nil:
		return "its Node was deleted; registering again"
	case !NodeReady(node):
		return notReadyDetail(node)
	case held(node):
		return "uncordoning"
	case node.Annotations[ScaleDownDisabled] == "true":
		return "stays: it is annotated " + ScaleDownDisabled
	case group.Target <= group.Min:
		return fmt.Sprintf("stays: the group's minimum is %d", group.Min)
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == unneededTaint }):
		return "the autoscaler finds it unneeded"
	}
	return p.surveyed.detail(in.Machine)
}
