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

func (c Cluster) checkFromGuest(ctx context.Context) []Finding {
	var findings []Finding
	drivers, err := c.drivers(kubeadm.Ranges{})
	if err == nil {
		defer drivers.Guests.Close()
		err = c.withGuest(ctx, drivers, func(vm string) error {
			return c.Report.Step("Trying the network from "+vm, func() (remark string, err error) {
				script := drivers.Bootstrap.Downloads()
				findings, err = probe(ctx, drivers.Guests, script, vm, downloads(c.Config, script.Env["REPOSITORY"]))
				return "", err
			})
		})
	}
	switch {
	case errors.Is(err, multipass.ErrNoRoute), errors.Is(err, guest.ErrNoAnswer):
		return append(findings, problem("guest", "Multipass runs the VM, but this program cannot reach it: "+err.Error(), noRouteFix(runtime.GOOS)))
	case errors.As(err, new(*guest.ScriptError)):
		return append(findings, problem("guest", err.Error(), "No VM can become a node until that is fixed."))
	case err != nil:
		return append(findings, problem("guest", err.Error(), "See whether `multipass launch` and `multipass shell` work by hand."))
	}
	return findings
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
