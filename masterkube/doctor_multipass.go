package masterkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/multipass"
)

// checkHosts has a finding for the Multipass of each host, in their order, and then those for networks and architectures.
func (c Cluster) checkHosts(ctx context.Context) (daemons, others Findings) {
	hosts := c.Config.AllHosts()
	daemons = make(Findings, len(hosts))
	networks, archs := make(Findings, len(hosts)), make([]string, len(hosts))
	var checks sync.WaitGroup
	for i, h := range hosts {
		checks.Go(func() {
			daemon, arch := c.checkMultipass(ctx, h)
			daemons[i], archs[i] = daemon.on(h), arch
			if daemons[i].Verdict == Fine && h.Network != "" {
				networks[i] = c.checkNetwork(ctx, h).on(h)
			}
			// The cluster can do without the others.
			needed := h.ID() == c.Config.ControlPlaneHost().ID()
			daemons[i].fatal, networks[i].fatal = daemons[i].fatal && needed, networks[i].fatal && needed
		})
	}
	checks.Wait()
	others = slices.DeleteFunc(networks, func(f Finding) bool { return f.Check == "" })
	if err := checkArchs(c.Config, archs); err != nil {
		others = append(others, fatal("arch", err.Error(), "Correct the group's arch or its hosts."))
	}
	return daemons, others
}

// checkArchs takes the architecture of each host, which is empty for one that has not answered.
func checkArchs(cfg *config.Config, archs []string) error {
	for _, group := range cfg.NodeGroups {
		var offered []string
		for i, h := range cfg.AllHosts() {
			if group.MayUse(h) {
				offered = append(offered, cmp.Or(archs[i], group.Arch))
			}
		}
		if group.Arch != "" && !slices.Contains(offered, group.Arch) {
			return fmt.Errorf("%s is %s, but its hosts are %s", group.Key("arch"), group.Arch, strings.Join(offered, ", "))
		}
	}
	return nil
}

func (c Cluster) checkMultipass(ctx context.Context, h config.Host) (finding Finding, arch string) {
	const check = "multipass"
	ctx, cancel := context.WithTimeout(ctx, min(c.timeouts().Command, c.timeouts().Answer()))
	defer cancel()
	backend, err := host.New(c.Config, h).Backend(ctx)
	if failure, failed := errors.AsType[*multipass.Error](cmp.Or(err, backend.Unfit)); failed {
		return fatal(check, failure.Cause(), cmp.Or(failure.Advice(), "see whether `multipass version` works")), ""
	}
	detail := backend.Release + " with " + backend.Driver
	if !h.Local() {
		detail += fmt.Sprintf(", on %s, with a budget of %s of memory and %s of disk",
			backend.Arch, cmp.Or(h.Budget.Memory, backend.Share.Memory), cmp.Or(h.Budget.Disk, backend.Share.Disk))
	}
	return fine(check, detail), backend.Arch
}

func (c Cluster) checkNetwork(ctx context.Context, h config.Host) Finding {
	const check = "network"
	networks, err := host.NewClient(c.Config, h).Networks(ctx)
	if err != nil {
		return fatal(check, err.Error(), "See whether `multipass networks` works. With qemu on Linux it needs Multipass 1.15.")
	}
	var names []string
	for _, network := range networks {
		switch {
		case network.Name != h.Network:
			names = append(names, network.Name)
		case network.Type == "wifi":
			return problem(check, h.Network+" is wireless", guest.WiFiAdvice+", unless the checks from a guest pass.")
		default:
			return fine(check, h.Network+", of type "+network.Type)
		}
	}
	return fatal(check, fmt.Sprintf("Multipass cannot bridge to %s; it offers %s", h.Network, cmp.Or(strings.Join(names, ", "), "none")),
		"Correct the host's network. "+guest.WiFiAdvice+".")
}

// CheckDriver refuses a driver whose VMs cannot be nodes. A Multipass that does not answer may come back, and passes.
func CheckDriver(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, cfg.Multipass.Timeouts.Glance())
	defer cancel()
	var checks errgroup.Group
	archs := make([]string, len(cfg.AllHosts()))
	for i, h := range cfg.AllHosts() {
		checks.Go(func() error {
			backend, _ := host.New(cfg, h).Backend(ctx)
			archs[i] = backend.Arch
			return backend.Unfit
		})
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	return checkArchs(cfg, archs)
}
