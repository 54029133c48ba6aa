package masterkube

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/driver/budget"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/provider"
)

// Stop ends the provider and powers off every VM.
func (c Cluster) Stop(ctx context.Context) error {
	if _, err := c.readRecord(); err != nil {
		return err
	}
	return c.withProvider(ctx, "Stopping the VMs", func(p *provider.Provider) error { return p.Stop(ctx) })
}

// Down removes all that we made, and reports whether there was anything. What proves that a thing
// is ours goes last, so it can run again after a failure. Nodes of a cluster that outlives them are drained,
// and only with force can that be cut short.
func (c Cluster) Down(ctx context.Context, force bool) (found bool, err error) {
	r, err := c.readRecord()
	if err != nil && !errors.Is(err, errNoCluster) {
		return false, err
	}
	if err := c.removeProbe(ctx, ""); err != nil {
		return false, err
	}
	probesErr := c.removeRemoteProbes(ctx)
	switch hasStore := provider.HasStore(c.Dir); {
	case !hasStore && r == nil:
		return false, probesErr
	case !hasStore && r.ControlPlane != "":
		return true, fmt.Errorf("the store is lost, so nothing proves which VMs are ours; put it back, "+
			"or delete %s and the cluster's other VMs with `multipass delete --purge`, and remove %s", r.ControlPlane, c.Dir)
	}
	err = c.withProvider(ctx, "Deleting the VMs", func(p *provider.Provider) error { return c.destroy(ctx, p, r == nil, force) })
	if err = errors.Join(err, probesErr); errors.Is(err, provider.ErrUnreachable) {
		return true, fmt.Errorf("%w\nRun `down` again when that host is back, or after `host forget NAME` if it is gone for good", err)
	} else if err != nil {
		return true, err
	}
	if r != nil && r.Context != nil {
		err := c.Report.Step("Removing the context "+r.Context.Name, func() (string, error) { return r.Context.File, r.Context.remove() })
		if err != nil {
			return true, fmt.Errorf("the VMs are gone, but %s still has the context: %w", r.Context.File, err)
		}
	}
	return true, c.Report.Step("Removing the files", func() (string, error) { return c.Dir, c.removeFiles(r) })
}

// withProvider does a step while holding the store. The provider that had it is asked through its
// admin service to end, so no other process can be hit.
func (c Cluster) withProvider(ctx context.Context, title string, work func(*provider.Provider) error) error {
	if err := c.Report.Step("Stopping the provider", func() (string, error) { return "", server.Stop(ctx, c.Dir) }); err != nil {
		return err
	}
	return c.withStore(title, work)
}

func (c Cluster) withStore(title string, work func(*provider.Provider) error) error {
	drivers, err := c.drivers(kubeadm.Ranges{})
	if err != nil {
		return err
	}
	defer drivers.Guests.Close()
	p, err := provider.Open(drivers.Options)
	if err != nil {
		return err
	}
	defer p.Close()
	return c.Report.Step(title, func() (string, error) { return "", work(p) })
}

// destroy deletes the VMs and, from a cluster that outlives them, their Nodes.
func (c Cluster) destroy(ctx context.Context, p *provider.Provider, joined, force bool) error {
	status := p.Status()
	if !joined || len(status.Machines) == 0 {
		return p.Destroy(ctx)
	}
	needsDrain := !force && slices.ContainsFunc(status.Instances, func(in provider.InstanceStatus) bool {
		return in.Phase == provider.Running || in.Phase == provider.Draining
	})
	if needsDrain && c.Config.Kubeconfig == "" {
		return errors.New("the nodes cannot be drained, as this config has no kubeconfig; pass the --config that `serve` ran with")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cluster, err := c.attachJoined(ctx, p)
	if err != nil && needsDrain {
		return fmt.Errorf("the nodes cannot be drained: %w\nIf that cluster is gone, add --force", err)
	} else if err != nil {
		if names := nodeNames(p); len(names) > 0 {
			c.Report.Warn(fmt.Sprintf("The cluster is out of reach (%v). If it still exists, run: kubectl delete node --ignore-not-found %s", err, strings.Join(names, " ")))
		}
		return p.Destroy(ctx)
	}
	c.Report.Working("draining the nodes")
	if err := cluster.Evacuate(ctx, nodeNames(p), force, c.timeouts()); err != nil && (needsDrain || ctx.Err() != nil) {
		return fmt.Errorf("draining the nodes: %w\nNo VM has been deleted. Run `down` again, or `down --force` to override disruption budgets", err)
	}
	return p.Destroy(ctx)
}

// attachJoined gives the provider the cluster of serve, until ctx ends.
func (c Cluster) attachJoined(ctx context.Context, p *provider.Provider) (*kubeadm.Cluster, error) {
	api, err := c.joinedCluster()
	if err != nil {
		return nil, err
	}
	cluster, err := kubeadm.Connect(ctx, api, config.Kubeadm{}, c.timeouts())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, cluster.Close)
	return cluster, p.Attach(ctx, cluster)
}

// removeFiles goes by name, and removes only empty directories: the user may keep other things there.
func (c Cluster) removeFiles(r *record) error {
	var patterns []string
	if r != nil {
		patterns = []string{filepath.Base(statedir.Kubeconfig(c.Dir)), logFile, snapshotFiles, filepath.Base(statedir.Record(c.Dir))}
	}
	patterns = slices.Concat(patterns, server.Files(), guest.Files(), provider.Files())
	for _, pattern := range patterns {
		// A crash can leave the temporary file of a replacement.
		if err := statedir.RemoveMatches(c.Dir, path.Join(path.Dir(pattern), "."+path.Base(pattern)+"-[0-9]*"), pattern); err != nil {
			return err
		}
	}
	for _, pattern := range patterns {
		if dir := path.Dir(pattern); dir != "." {
			statedir.RemoveIfEmpty(c.path(dir))
		}
	}
	budget.Release(c.Dir)
	if r == nil || !r.UsersDir {
		c.removeEmptyDir()
	}
	return nil
}

// removeEmptyDir removes the state directory and, with the last default one, their parent.
func (c Cluster) removeEmptyDir() {
	statedir.RemoveIfEmpty(c.Dir)
	if c.inDefaultDir() {
		statedir.RemoveIfEmpty(filepath.Dir(c.Dir))
	}
}
