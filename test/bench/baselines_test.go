//go:build e2e

package bench

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const (
	floorTemplate = "floor-template"
	preparedImage = "prepared"
	serialPoll    = 5 * time.Second
)

//go:embed join.yaml
var joinConfig string

// baselines makes nodes without a provider, from the same packages, images and VM size.
type baselines struct {
	cluster  *testbed.Cluster
	nodes    *kubeadm.Cluster
	machines testbed.Machines
	group    config.NodeGroup
	made     int
}

func newBaselines(b *testing.B, cluster *testbed.Cluster) *baselines {
	s := &baselines{cluster: cluster}
	var err error
	s.nodes, err = kubeadm.Connect(b.Context(), cluster.Config, config.Kubeadm{}, config.Timeouts{})
	must.Succeed(b, err)
	b.Cleanup(s.nodes.Close)

	s.machines, s.group = host.Machines(b, host.Settings(rig.Containerd2))
	must.Succeed(b, s.machines.Launch(b.Context(), floorTemplate, s.group))
	must.Succeed(b, s.machines.Install(b.Context(), floorTemplate, s.group))
	// The prepared image has no more to copy than a template, but all of cloud-init, as launch requires.
	must.Succeed(b, s.machines.Seal(b.Context(), floorTemplate))
	host.Shell(b, floorTemplate, `rm /etc/cloud/cloud.cfg.d/99-multipass-autoscaler.cfg
		systemctl unmask cloud-config cloud-final
		cloud-init clean`)
	host.PowerOff(b, s.machines, floorTemplate)
	must.Succeed(b, host.SaveImage(floorTemplate, preparedImage))

	// After that clean, it boots with a new host key.
	must.Succeed(b, s.machines.Forget(floorTemplate))
	must.Succeed(b, s.machines.Start(b.Context(), floorTemplate))
	host.Shell(b, floorTemplate, "cloud-init status --wait")
	must.Succeed(b, s.machines.Seal(b.Context(), floorTemplate))
	host.PowerOff(b, s.machines, floorTemplate)
	return s
}

func (s *baselines) arrange(b *testing.B, c benchCase) (func(context.Context) error, func()) {
	invitation, err := s.nodes.Invite(b.Context(), "baselines")
	must.Succeed(b, err)
	vms := make([]string, c.Nodes)
	for i := range vms {
		s.made++
		vms[i] = fmt.Sprintf("%s-%d", c.Driver, s.made)
	}
	if c.Path == stopped || c.Path == running {
		s.standBy(b, vms, c.Path)
	}

	request := func(ctx context.Context) error {
		var group errgroup.Group
		if c.Driver == serial {
			group.SetLimit(1)
		}
		for _, vm := range vms {
			group.Go(func() error {
				if c.Driver == serial {
					return s.serialNode(ctx, vm, c.Path, invitation)
				}
				return floorNode(ctx, vm, c.Path, invitation)
			})
		}
		return group.Wait()
	}
	return request, func() {
		for _, vm := range vms {
			must.Succeed(b, s.machines.Delete(b.Context(), vm))
			must.Succeed(b, s.nodes.DeleteNode(b.Context(), vm))
		}
	}
}

// standBy makes VMs that have booted once, as the provider's standby VMs have.
func (s *baselines) standBy(b *testing.B, vms []string, path string) {
	for _, vm := range vms {
		must.Succeed(b, s.machines.Clone(b.Context(), floorTemplate, vm))
	}
	host.Multipass(b, append([]string{"start"}, vms...)...)
	for _, vm := range vms {
		awaitBoot(b, vm)
		if path == stopped {
			host.PowerOff(b, s.machines, vm)
		}
	}
}

func awaitBoot(b *testing.B, vm string) {
	host.Shell(b, vm, "systemctl is-system-running --wait || true") // a failed unit ends the wait too
}

func joinFile(invitation provider.Invitation, labels string) *strings.Reader {
	return strings.NewReader(strings.NewReplacer(
		"$ENDPOINT", invitation.Endpoint, "$TOKEN", string(invitation.Token), "$CA_HASH", invitation.CACertHashes[0], "$LABELS", labels,
	).Replace(joinConfig))
}

// floorNode takes the fewest commands there are: exec starts the VM, and its stdin carries the token.
// Like the provider's join, it leaves the wait for containerd to the kubelet.
func floorNode(ctx context.Context, vm, path string, invitation provider.Invitation) error {
	if path == clone {
		if err := host.Client.Clone(ctx, floorTemplate, vm); err != nil {
			return err
		}
	}
	join := exec.CommandContext(ctx, rig.Multipass, "exec", "--no-map-working-directory", vm, "--",
		"sudo", "sh", "-c", "cat >/run/join.yaml && exec kubeadm join --config /run/join.yaml --ignore-preflight-errors=CRI,ContainerRuntimeVersion,SystemVerification")
	join.Stdin = joinFile(invitation, poolLabel+"=yes")
	_, err := testbed.Output(join)
	return err
}

// serialNode launches, copies, joins, polls and labels, as earlier Multipass providers do.
func (s *baselines) serialNode(ctx context.Context, vm, path string, invitation provider.Invitation) error {
	if err := s.launch(ctx, vm, path); err != nil {
		return err
	}
	transfer := exec.CommandContext(ctx, rig.Multipass, "transfer", "-", vm+":join.yaml")
	transfer.Stdin = joinFile(invitation, "")
	if _, err := testbed.Output(transfer); err != nil {
		return err
	}
	if _, err := host.Client.Exec(ctx, vm, "sudo", "kubeadm", "join", "--config", "join.yaml", "--ignore-preflight-errors=SystemVerification"); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, serialPoll, true, func(ctx context.Context) (bool, error) {
		node, err := s.nodes.Node(ctx, vm)
		return marks.Ready(node), err
	})
	if err != nil {
		return err
	}
	return s.nodes.EditNode(ctx, vm, func(node *corev1.Node) { metav1.SetMetaDataLabel(&node.ObjectMeta, poolLabel, "yes") })
}

func (s *baselines) launch(ctx context.Context, vm, path string) error {
	group := s.group
	if path == prepared {
		group.Image = preparedImage
		return s.machines.Launch(ctx, vm, group)
	}
	if err := s.machines.Launch(ctx, vm, group); err != nil {
		return err
	}
	return s.machines.Install(ctx, vm, group)
}
