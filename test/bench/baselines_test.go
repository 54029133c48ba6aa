//go:build e2e

package bench

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

const floorTemplate = "floor-template"

//go:embed join.yaml
var joinConfig string

// baselines makes nodes without a provider, from the same packages, images and VM size.
type baselines struct {
	cluster *testbed.Cluster
	config  *config.Config

	nodes    *kubeadm.Cluster
	machines testbed.Machines
	// prepared launches the image that the script uses.
	prepared config.NodeGroup
	made     int
}

// prepare makes the script's image and the floor's template.
func (s *baselines) prepare(b *testing.B) {
	var err error
	s.nodes, err = kubeadm.Connect(b.Context(), s.cluster.Config, config.Kubeadm{}, config.Timeouts{})
	must.Succeed(b, err)
	b.Cleanup(s.nodes.Close)

	s.machines, s.prepared = host.Machines(b, host.Settings(rig.Containerd2))
	must.Succeed(b, s.machines.Launch(b.Context(), floorTemplate, s.prepared))
	must.Succeed(b, s.machines.Install(b.Context(), floorTemplate, s.prepared))
	// The image has no more to copy than a template, but all of cloud-init, as launch requires.
	must.Succeed(b, s.machines.Seal(b.Context(), floorTemplate))
	s.run(b, floorTemplate, `rm /etc/cloud/cloud.cfg.d/99-multipass-autoscaler.cfg
		echo 'ssh_genkeytypes: [ed25519]' >/etc/cloud/cloud.cfg.d/98-keys.cfg
		systemctl unmask cloud-config cloud-final
		cloud-init clean`)
	host.PowerOff(b, s.machines, floorTemplate)
	s.prepared.Image, err = host.SaveImage(floorTemplate, "prepared")
	must.Succeed(b, err)

	// After that clean, it boots with a new host key.
	must.Succeed(b, s.machines.Forget(floorTemplate))
	must.Succeed(b, s.machines.Start(b.Context(), floorTemplate))
	s.run(b, floorTemplate, "cloud-init status --wait")
	must.Succeed(b, s.machines.Seal(b.Context(), floorTemplate))
	host.PowerOff(b, s.machines, floorTemplate)
}

func (s *baselines) run(b *testing.B, vm, body string) {
	_, err := s.machines.Run(b.Context(), vm, guest.Script{Name: "bench", Body: body, AwaitsSSH: true})
	must.Succeed(b, err)
}

func (s *baselines) arrange(b *testing.B, c benchCase) (func(context.Context) error, func()) {
	if s.nodes == nil {
		s.prepare(b)
	}
	invitation, err := s.nodes.InviteByToken(b.Context(), "baselines")
	must.Succeed(b, err)
	vms := make([]string, c.Nodes)
	for i := range vms {
		s.made++
		vms[i] = fmt.Sprintf("%s-%d", c.Driver, s.made)
		if path := c.pathOf(i); path != launch && path != clone {
			s.standBy(b, vms[i], path)
		}
	}
	request := func(ctx context.Context) error {
		var group errgroup.Group
		for i, vm := range vms {
			group.Go(func() error { return s.join(ctx, vm, c.pathOf(i), invitation) })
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

// standBy makes a VM that has booted once, as the provider's standby VMs have.
func (s *baselines) standBy(b *testing.B, vm, path string) {
	must.Succeed(b, s.machines.Clone(b.Context(), floorTemplate, vm))
	must.Succeed(b, s.machines.Start(b.Context(), vm))
	s.run(b, vm, "systemctl is-system-running --wait || true") // A failed unit ends the wait too.
	switch path {
	case stopped:
		host.PowerOff(b, s.machines, vm)
	case suspended:
		s.machines.HangUp(vm)
		must.Succeed(b, s.machines.Suspend(b.Context(), vm))
	}
}

// join takes the fewest commands there are. A launch joins from its user-data. Otherwise exec starts the VM, and
// carries the token. Like the provider's join, both leave the wait for containerd to the kubelet.
func (s *baselines) join(ctx context.Context, vm, path string, invitation provider.Invitation) error {
	const file = "/run/join.yaml"
	text := strings.NewReplacer(
		"$ENDPOINT", invitation.Endpoint, "$TOKEN", string(invitation.Token), "$CA_HASH", invitation.CACertHashes[0], "$LABELS", poolLabel+"=yes",
	).Replace(joinConfig)
	command := strings.Join(slices.Concat(
		[]string{"kubeadm join --config", file, "--ignore-preflight-errors=CRI,ContainerRuntimeVersion"}, s.config.Kubeadm.JoinArgs), " ")
	switch path {
	case launch:
		group := s.prepared
		group.CloudInit = map[string]any{"write_files": []any{map[any]any{"path": file, "content": text}}, "runcmd": []any{command}}
		return s.machines.Launch(ctx, vm, group)
	case clone:
		if err := s.machines.Clone(ctx, floorTemplate, vm); err != nil {
			return err
		}
	}
	_, err := host.Client.Exec(ctx, vm, "sudo", "sh", "-c", `printf %s "$0" >`+file+" && exec "+command, text)
	return err
}
