package masterkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/version"

	"multipass-autoscaler/internal/base/retry"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// snapshotFiles matches the copies of etcd in the state directory.
const snapshotFiles = "backups/etcd-*.db"

// checkUpgrade takes a config's version, which may lack the patch release.
func checkUpgrade(running, wanted string) error {
	from, err := version.ParseGeneric(running)
	if err != nil {
		return fmt.Errorf("the cluster's version: %w", err)
	}
	switch to := version.MustParseGeneric(wanted); {
	case to.Minor() < from.Minor(), len(to.Components()) > 2 && to.LessThan(from):
		return fmt.Errorf("kubernetesVersion: %s is older than the cluster's %s, and a cluster cannot be downgraded; change it back, or run `down` and then `up`", wanted, running)
	case to.Minor() > from.Minor()+1:
		return fmt.Errorf("kubernetesVersion: %s would skip a release, as the cluster has %s; upgrade to 1.%d first", wanted, running, from.Minor()+1)
	default:
		return nil
	}
}

func (s *setup) upgradeIsDue() bool {
	return s.mode == Upgrade && s.record.Fixed[provider.VersionKey] != s.Config.KubernetesVersion
}

func (s *setup) saveEtcd(ctx context.Context) (remark string, err error) {
	if err := checkUpgrade(s.nodes.Version(), s.Config.KubernetesVersion); err != nil {
		return "", err
	}
	snapshot, err := s.drivers.Bootstrap.SaveEtcd(ctx, s.record.ControlPlane)
	if err != nil {
		return "", err
	}
	path := s.path(fmt.Sprintf("backups/etcd-%s-%s.db", s.nodes.Version(), time.Now().Format("20060102-150405")))
	return path, statedir.WriteFile(path, snapshot)
}

func (s *setup) upgradeControlPlane(ctx context.Context) (remark string, err error) {
	before := s.nodes.Version()
	// kubeadm has the time of a launch for each component.
	upgrading, cancel := context.WithTimeout(ctx, 4*s.timeouts().Launch)
	defer cancel()
	if err := s.drivers.Bootstrap.UpgradeControlPlane(upgrading, s.record.ControlPlane); err != nil {
		return "", fmt.Errorf("%w\nRun `upgrade` again, or set kubernetesVersion back to %s and run `up`", err, s.record.Fixed[provider.VersionKey])
	}
	// Seconds after it starts, the new kubelet may replace the control plane's pods once more.
	if err := s.awaitAPIServer(ctx, s.timeouts().Answer()/2); err != nil {
		return "", err
	}
	s.nodes.Close()
	if err := s.connect(ctx); err != nil {
		return "", err
	}
	s.record.Fixed[provider.VersionKey], s.record.Version = s.Config.KubernetesVersion, s.nodes.Version()
	return before + " to " + s.nodes.Version(), s.save()
}

// noteVersion tells of a control plane that is ahead of its config, whose new nodes would be behind it.
func (s *setup) noteVersion() error {
	s.record.Version = s.nodes.Version()
	if running := version.MustParseGeneric(s.record.Version); running.Minor() > version.MustParseGeneric(s.Config.KubernetesVersion).Minor() {
		s.Report.Warn(fmt.Sprintf("The control plane has Kubernetes %s. Set kubernetesVersion to 1.%d, and run `upgrade`.", running, running.Minor()))
	}
	return s.save()
}

// UpgradeWorkers follows Up in the mode Upgrade. It replaces the outdated workers that a rollout can, and upgrades
// the others in place. It brings the summary up to date.
func (c Cluster) UpgradeWorkers(ctx context.Context, summary *Summary) error {
	client, err := server.Dial(ctx, c.Dir)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := c.upgradeWorkers(ctx, client); err != nil {
		return fmt.Errorf("%w\nThe control plane is upgraded, and the provider runs. `multipass-autoscaler upgrade` carries on with the workers", err)
	}
	current, err := client.Status(ctx, &adminpb.StatusRequest{})
	summary.Outdated = nil
	for _, in := range current.GetInstances() {
		summary.noteOutdated(in.GetName(), in.GetOutdated())
	}
	return err
}

func (c Cluster) upgradeWorkers(ctx context.Context, client *admin.Client) error {
	if behind, err := workersBehind(ctx, client); err != nil || len(behind) == 0 {
		return err
	}
	if err := c.Report.Step("Replacing the workers", func() (string, error) { return c.replaceWorkers(ctx, client) }); err != nil {
		return err
	}
	behind, err := workersBehind(ctx, client)
	for _, worker := range behind {
		if worker.GetPhase() != string(provider.Running) {
			c.Report.Warn(fmt.Sprintf("%s is %s, and keeps its version. Start it, and run `upgrade` again.", worker.GetName(), worker.GetPhase()))
			continue
		}
		err = errors.Join(err, c.Report.Step("Upgrading "+worker.GetName()+" in place", func() (string, error) {
			return "", c.upgradeInPlace(ctx, client, worker.GetName())
		}))
	}
	return err
}

func workersBehind(ctx context.Context, client *admin.Client) ([]*adminpb.Instance, error) {
	current, err := client.Status(ctx, &adminpb.StatusRequest{})
	return slices.DeleteFunc(current.GetInstances(), func(in *adminpb.Instance) bool { return !slices.Contains(in.GetOutdated(), provider.VersionKey) }), err
}

func (c Cluster) replaceWorkers(ctx context.Context, client *admin.Client) (remark string, err error) {
	rollout, err := client.Rollout(ctx, &adminpb.RolloutRequest{})
	if status.Code(err) == codes.ResourceExhausted {
		return "the budget has no room for another node", nil
	} else if err != nil {
		return "", err
	}
	spared, err := client.WaitForRollout(ctx, rollout.GetReplacing(), c.Report.Working)
	return fmt.Sprintf("%d replaced, %d kept", len(rollout.GetReplacing())-len(spared), len(rollout.GetSpared())+len(spared)), err
}

// upgradeInPlace returns once the Node reports its new kubelet.
func (c Cluster) upgradeInPlace(ctx context.Context, client *admin.Client, vm string) error {
	drivers, err := c.drivers(kubeadm.Ranges{})
	if err != nil {
		return err
	}
	defer drivers.Guests.Close()
	if err := drivers.Bootstrap.UpgradeWorker(ctx, vm); err != nil {
		return err
	}
	return retry.For(ctx, c.timeouts().Boot(), func(ctx context.Context) error {
		behind, err := workersBehind(ctx, client)
		if slices.ContainsFunc(behind, func(in *adminpb.Instance) bool { return in.GetName() == vm }) {
			err = cmp.Or(err, errors.New("its kubelet has not reported the new version; see `multipass-autoscaler node logs "+vm+"`"))
		}
		return err
	})
}
