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

// checkHosts has a finding for the Multipass of each host, in their order, and then one for each bridged network.
func (c Cluster) checkHosts(ctx context.Context) (daemons, networks Findings) {
	hosts := c.Config.AllHosts()
	daemons, networks = make(Findings, len(hosts)), make(Findings, len(hosts))
	var checks sync.WaitGroup
	for i, h := range hosts {
		checks.Go(func() {
			daemons[i] = c.checkMultipass(ctx, h).on(h)
			if daemons[i].Verdict == Fine && h.Network != "" {
				networks[i] = c.checkNetwork(ctx, h).on(h)
			}
			// The cluster can do without the others.
			needed := h.ID() == c.Config.ControlPlaneHost().ID()
			daemons[i].fatal, networks[i].fatal = daemons[i].fatal && needed, networks[i].fatal && needed
		})
	}
	checks.Wait()
	return daemons, slices.DeleteFunc(networks, func(f Finding) bool { return f.Check == "" })
}

func (c Cluster) checkMultipass(ctx context.Context, h config.Host) Finding {
	const check = "multipass"
	ctx, cancel := context.WithTimeout(ctx, min(c.timeouts().Command, c.timeouts().Answer()))
	defer cancel()
	backend, err := host.New(c.Config, h).Backend(ctx)
	if failure, failed := errors.AsType[*multipass.Error](cmp.Or(err, backend.Unfit)); failed {
		return fatal(check, failure.Cause(), cmp.Or(failure.Advice(), "see whether `multipass version` works"))
	}
	detail := backend.Release + " with " + backend.Driver
	if !h.Local() {
		detail += fmt.Sprintf(", on %s, with a budget of %s of memory and %s of disk",
			backend.Arch, cmp.Or(h.Budget.Memory, backend.Share.Memory), cmp.Or(h.Budget.Disk, backend.Share.Disk))
	}
	return fine(check, detail)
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
	for _, h := range cfg.AllHosts() {
		checks.Go(func() error {
			backend, _ := host.New(cfg, h).Backend(ctx)
			return backend.Unfit
		})
	}
	return checks.Wait()
}
