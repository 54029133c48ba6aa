package sandbox

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/blueprint"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

func TestOnlyAJoinTokenJoins(t *testing.T) {
	plane := sandboxtest.Cluster(t)
	ctx := t.Context()
	box := &Sandbox{ctx: ctx, end: func(error) {}, plane: plane}
	defer box.Stop()
	cluster, err := box.simulate(plane.Config, Options{Config: config.Default()})
	must.Succeed(t, err)
	machines, group := box.machines, config.Default().NodeGroups[0]
	registration := blueprint.Registration{ProviderID: "test://vm", Group: group}
	must.Succeed(t, machines.Launch(ctx, "vm", group))

	err = machines.Join(ctx, "vm", registration, provider.Invitation{Token: "abcdef.0123456789abcdef"}, "")
	if !errors.Is(err, errBadToken) {
		t.Errorf("joining with a token that was never issued: got %v", err)
	}
	if _, err := plane.Client.CoreV1().Nodes().Get(ctx, "vm", metav1.GetOptions{}); err == nil {
		t.Error("the Node exists all the same")
	}

	invitation, err := cluster.Invite(ctx, "vm")
	must.Succeed(t, err)
	must.Succeed(t, machines.Join(ctx, "vm", registration, invitation, ""))
	node, err := plane.Client.CoreV1().Nodes().Get(ctx, "vm", metav1.GetOptions{})
	must.Succeed(t, err)
	if node.Spec.ProviderID != "test://vm" || !marks.Ready(node) {
		t.Errorf("the Node is %v", node)
	}
}
