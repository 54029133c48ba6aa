package masterkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/multipass"
)

// target is something that guests must reach.
type target struct {
	check string
	// address is an argument of scripts/reach.sh.
	address string
	label   string
	fix     string
}

// checkFromGuests keeps each host's guest until all have tried to reach the others.
func (c Cluster) checkFromGuests(ctx context.Context, hosts []config.Host) (findings Findings) {
	drivers, err := c.drivers(kubeadm.Ranges{})
	if err != nil {
		return Findings{guestProblem(err)}
	}
	defer drivers.Guests.Close()
	if !c.inUsersDir() {
		defer c.removeEmptyDir()
	}
	var reached []reachedGuest
	for _, h := range hosts {
		vm, err := c.guestOn(ctx, drivers, h)
		if vm != "" {
			defer func() {
				if err := c.removeProbe(context.WithoutCancel(ctx), h.ID()); err != nil {
					findings = append(findings, guestProblem(err).on(h))
				}
			}()
		}
		if script := drivers.Bootstrap.Downloads(); err == nil {
			err = c.tryFrom(ctx, drivers.Guests, script, reachedGuest{h, vm}, downloads(c.Config, script.Env["REPOSITORY"]), &findings)
		}
		if err != nil {
			findings = append(findings, guestProblem(err).on(h))
		} else {
			reached = append(reached, reachedGuest{h, vm})
		}
	}
	return append(findings, c.checkPaths(ctx, drivers.Guests, reached)...)
}

type reachedGuest struct {
	host config.Host
	vm   string
}

func (c Cluster) tryFrom(ctx context.Context, guests kubeadm.Guests, script guest.Script, from reachedGuest, targets []target, findings *Findings) error {
	return c.Report.Step("Trying the network from "+from.vm, func() (remark string, err error) {
		found, err := probe(ctx, guests, script, from.vm, targets)
		for _, finding := range found {
			*findings = append(*findings, finding.on(from.host))
		}
		return "", err
	})
}

// checkPaths has each guest call the sshd of every other.
func (c Cluster) checkPaths(ctx context.Context, guests *guest.Pool, reached []reachedGuest) (findings Findings) {
	for _, from := range reached {
		var targets []target
		for _, to := range reached {
			if address := guests.Address(to.vm); to.vm != from.vm {
				targets = append(targets, target{"path", "guest " + address, "a guest of " + to.host.Name + " at " + address,
					"Bridge all hosts to one network that lets its machines talk to each other. " + guest.WiFiAdvice + "."})
			}
		}
		if len(targets) == 0 {
			continue
		}
		var found Findings
		if err := c.tryFrom(ctx, guests, guest.Script{}, from, targets, &found); err != nil {
			findings = append(findings, guestProblem(err).on(from.host))
		}
		findings = append(findings, slices.DeleteFunc(found, func(f Finding) bool { return f.Check != "path" })...)
	}
	return findings
}

func guestProblem(err error) Finding {
	switch {
	case errors.Is(err, multipass.ErrNoRoute), errors.Is(err, guest.ErrNoAnswer):
		return problem("guest", "Multipass runs the VM, but this program cannot reach it: "+err.Error(), noRouteFix(runtime.GOOS))
	case errors.As(err, new(*guest.ScriptError)):
		return problem("guest", err.Error(), "No VM can become a node until that is fixed.")
	default:
		return problem("guest", err.Error(), "See whether `multipass launch` and `multipass shell` work by hand.")
	}
}

func downloads(cfg *config.Config, repository string) []target {
	const fix = "Check the guests' DNS and any VPN, or set proxy or "
	targets := []target{
		{"packages", "apt", "the Ubuntu archive", fix + "mirrors.ubuntu."},
		{"packages", "kubernetes", "signed packages at " + repository, fix + "mirrors.kubernetes. Check kubernetesVersion too."},
	}
	registries := map[string]string{"registry.k8s.io": ""}
	if cfg.CNI == config.CNIFlannel {
		registries["ghcr.io"] = ""
	}
	maps.Copy(registries, cfg.Mirrors.Registries)
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		base := strings.TrimRight(cmp.Or(registries[name], "https://"+name), "/")
		targets = append(targets, target{"registry", base + "/v2/", name + " at " + base, fix + "mirrors.registries."})
	}
	return targets
}

// probe takes the variables and files of the install script, so as to download the way that does.
func probe(ctx context.Context, guests kubeadm.Guests, script guest.Script, vm string, targets []target) ([]Finding, error) {
	address, err := guests.Reach(ctx, vm)
	if err != nil {
		return nil, err
	}
	script.Name, script.Body = "reach", reachScript
	for _, target := range targets {
		script.Args = append(script.Args, target.address)
	}
	output, err := guests.Run(ctx, vm, script)
	if err != nil {
		return nil, err
	}
	answers := strings.Split(strings.TrimSpace(string(output)), "\n")
	if len(answers) != len(targets) {
		return nil, fmt.Errorf("%s gave %d answers to %d questions", vm, len(answers), len(targets))
	}
	findings := []Finding{fine("guest", vm+" at "+address)}
	for i, target := range targets {
		finding := fine(target.check, "a guest reaches "+target.label)
		if answers[i] != "ok" {
			finding = problem(target.check, "a guest cannot reach "+target.label+": "+answers[i], target.fix)
		}
		findings = append(findings, finding)
	}
	return findings, nil
}
