package provider

import (
	"errors"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/provider/lifecycle"
	"multipass-autoscaler/provider/marks"
)

// observe gathers what lifecycle decides by. The cluster's part is the same for all machines of a pass.
func (f *fleet) observe(m *lifecycle.Machine, cluster lifecycle.Cluster) lifecycle.Observed {
	vm, in := f.vm(m.Name), f.instances.get(m.Instance)
	o := lifecycle.Observed{
		Now: f.clock.read, Timeouts: f.timeouts(), Cluster: cluster, Host: f.health(f.hostOf(m)),
		Power: vm.power,
		Node:  f.observeNode(m, in),
		Doing: vm.doing.work, Asking: vm.asking.work, Done: vm.done,
		VMError: vm.doing.lastError(), APIError: vm.asking.lastError(),
		Check: vm.check, Invited: vm.invitation != nil,
		Connected: f.guests.Connected(m.Name), LacksImage: f.nextImage(m) != Image{},
	}
	if o.Host == lifecycle.HostAnswers {
		o.PowerFor, o.Lost = f.clock.now-vm.since, vm.missing(f.clock.now) && !o.Node.Ready
	}
	if vm.failed.state == m.State {
		o.Failed, o.Failure = vm.failed.work, vm.failed.failure()
		o.Unreached = errors.Is(vm.failed.err, ErrUnreachable)
	}
	if m.Role == lifecycle.RoleControlPlane {
		o.Address = f.guests.Address(m.Name)
	}
	if m.State.Making() {
		o.Outdated = f.outdated(m)
	}
	if m.State == lifecycle.Planned {
		o.Template = f.observeTemplate(m)
	}
	if in.launching() && cluster.Attached {
		r := f.request(in)
		o.Request = lifecycle.Request{Waited: f.clock.now - r.since, Slept: r.naps < f.clock.naps, Rehearsed: r.sabotaged}
	}
	return o
}

func (f *fleet) observeCluster() lifecycle.Cluster {
	cluster := lifecycle.Cluster{Goal: f.goal, Attached: f.cluster != nil}
	if m := f.machines.controlPlane(); m != nil {
		cluster.Endpoint = m.Endpoint
	}
	cluster.WorkersRun = f.goal == lifecycle.GoalStop && slices.ContainsFunc(f.machines.all(), func(m *lifecycle.Machine) bool {
		vm := f.vm(m.Name)
		return m.Role != lifecycle.RoleControlPlane && m.Owes.VM && vm.power.Awake() && vm.failed.work != lifecycle.CutPower &&
			f.health(f.hostOf(m)) != lifecycle.HostAway
	})
	return cluster
}

func (f *fleet) observeNode(m *lifecycle.Machine, in *instance) lifecycle.Node {
	node, readyUntil := f.nodes[m.Name], f.vm(m.Name).readyUntil
	seen := lifecycle.Node{NotReadyFor: math.MaxInt64}
	if readyUntil > 0 || in.hasRun() {
		seen.NotReadyFor = f.clock.now - readyUntil
	}
	if node == nil {
		return seen
	}
	seen.Exists, seen.Ready, seen.Complaint = true, marks.Ready(node), marks.Complaint(node)
	seen.Unadmitted, seen.Held, seen.Secured = marks.Unadmitted(node), marks.Held(node), marks.Secured(node)
	seen.Silent, seen.Evicting = marks.Silent(node), marks.Evicting(node)
	seen.Unmarked = in != nil && f.missingMarks(m, in, node) != nil
	if node.Spec.ProviderID != m.Instance {
		seen.ForeignID = node.Spec.ProviderID
	}
	return seen
}

// missingMarks returns the next edit that a Node needs, or nil.
func (f *fleet) missingMarks(m *lifecycle.Machine, in *instance, node *corev1.Node) func(*corev1.Node) {
	group, h := f.groups[m.Group], f.hostOf(m)
	switch advertise := group.Advertise(node); {
	case node.Annotations[marks.ProvisionedAnnotation] == "":
		id, index := in.ID, in.Index
		return func(node *corev1.Node) {
			group.Claim(node, id, index, f.config.Cluster)
			annotate(marks.StoreAnnotation, f.stateDir)(node)
			marks.SetHost(node, h.Name)
		}
	case node.Labels[marks.HostLabel] != h.Name:
		return func(node *corev1.Node) { marks.SetHost(node, h.Name) }
	case advertise != nil && group.HasResources(m):
		return advertise
	case !m.State.Established():
		return nil
	case group.Autoscaling != nil && node.Annotations[marks.StartedAnnotation] == "" &&
		(!marks.Settling(node) || time.Since(node.CreationTimestamp.Time) > f.timeouts().Launch):
		return annotate(marks.StartedAnnotation, "true")
	case node.Annotations[marks.StoreAnnotation] != f.stateDir && !ownedElsewhere(node, f.stateDir):
		return annotate(marks.StoreAnnotation, f.stateDir)
	case f.cluster == nil:
		return nil
	default:
		return marks.Keep(node, f.claims.on(m.Name))
	}
}

func annotate(key, value string) func(*corev1.Node) {
	return func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) }
}

func (f *fleet) observeTemplate(m *lifecycle.Machine) lifecycle.Template {
	template := f.machines.template(m.Host, m.Recipe)
	switch {
	case template == nil, m.Role == lifecycle.RoleTemplate, m.SelfJoining, template.Network != m.Network, template.Shape.Disk > m.Shape.Disk:
		return lifecycle.NoTemplate
	case f.backoffs.waits(sourceOf(template), f.clock.now):
		return lifecycle.NoTemplate
	case template.State != lifecycle.Cloneable:
		return lifecycle.TemplateComing
	case template.Asleep(f.vm(template.Name).power):
		return lifecycle.TemplateReady
	default:
		return lifecycle.NoTemplate
	}
}

func (f *fleet) outdated(m *lifecycle.Machine) bool {
	if f.misplaced(m) {
		return true
	}
	if m.Role != lifecycle.RoleTemplate {
		return !f.groups[m.Group].Makes(m.Spec)
	}
	// One that is unfinished is made from the settings of its group, which must not have changed.
	canFinish := m.State == lifecycle.Cloneable || f.groups[m.Group].Recipe == m.Recipe
	return !canFinish || !f.wantsTemplate(f.hostOf(m), m.Recipe) || m.Shape.Disk > f.groups.TemplateDisk(m.Recipe, f.wantsControlPlane)
}

func (w failedWork) failure() lifecycle.Failure {
	code := lifecycle.LaunchFailed
	if errors.Is(w.err, ErrHostFull) {
		code = lifecycle.OutOfResources
	} else if w.work == lifecycle.Join {
		code = lifecycle.JoinFailed
	}
	return lifecycle.Failure{Code: code, Message: w.err.Error()}
}
