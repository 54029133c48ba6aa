package importer

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

// plan is the cluster as the sandbox is to have it.
type plan struct {
	found         *snapshot.Snapshot
	lost, guessed notes

	autoscaler autoscalerSetup
	families   []*family
	// groupOf is by node name, and leftOut holds the nodes that are in no group.
	groupOf map[string]*group
	leftOut snapshot.Set[*corev1.Node]

	workloads []*workload
	// workloadOf is by the name that a workload has in the real cluster.
	workloadOf map[snapshot.Ref]*workload
	names      map[snapshot.Ref]bool
	recording  *recording
}

func newPlan(found *snapshot.Snapshot) (*plan, error) {
	p := &plan{
		found: found, groupOf: map[string]*group{}, leftOut: snapshot.Set[*corev1.Node]{},
		workloadOf: map[snapshot.Ref]*workload{}, names: map[snapshot.Ref]bool{},
	}
	p.readAutoscaler()
	workers := p.workers()
	if len(workers) == 0 {
		return nil, errors.New("the cluster has no Linux worker, so there is no node group to import")
	}
	p.findGroups(workers)
	p.setLimits()
	p.nameGroups()
	p.setBalancing()
	p.findWorkloads()
	p.attachHPAs()
	p.lost.add("Objects of other kinds", slices.Sorted(maps.Keys(found.OtherKinds))...)
	return p, nil
}

func (p *plan) groups() (groups []*group) {
	for _, f := range p.families {
		groups = append(groups, f.groups...)
	}
	return groups
}
