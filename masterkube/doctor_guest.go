package masterkube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/kubeadm"
	"multipass-autoscaler/internal/service/server"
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
	machines, err := c.machines()
	if err == nil {
		err = c.withGuest(ctx, machines, func(vm string) error {
			return c.Report.Step("Trying the network from "+vm, func() (remark string, err error) {
				findings, err = c.probe(ctx, machines, machines.Downloads(), vm)
				return "", err
			})
		})
	}
	switch {
	case errors.Is(err, multipass.ErrNoRoute), errors.Is(err, multipass.ErrNoSSH):
		return append(findings, problem("guest", "Multipass runs the VM, but this program cannot reach it", noRouteFix(runtime.GOOS)))
	case errors.As(err, new(*kubeadm.ScriptError)):
		return append(findings, problem("guest", err.Error(), "No VM can become a node until that is fixed."))
	case err != nil:
		return append(findings, problem("guest", err.Error(), "See whether `multipass launch` and `multipass shell` work by hand."))
	}
	return findings
}

func (c Cluster) probe(ctx context.Context, runner scriptRunner, install kubeadm.Script, vm string) ([]Finding, error) {
	address, err := guestAddress(ctx, runner, vm)
	if err != nil {
		return nil, err
	}
	findings := []Finding{fine("guest", vm+" at "+address.Addr().String())}
	targets := downloads(c.Config, install.Env["REPOSITORY"])
	if bridge, err := bridgeAddress(address); err != nil {
		findings = append(findings, problem("firewall", err.Error(), "Without that, the autoscaler in the cluster cannot call the provider."))
	} else {
		provider, release := c.providerTarget(bridge.String())
		defer release()
		targets = append(targets, provider)
	}
	reached, err := reach(ctx, runner, install, vm, targets)
	return append(findings, reached...), err
}

// providerTarget listens in the provider's place, unless that is taken, as by the provider itself.
func (c Cluster) providerTarget(bridge string) (provider target, release func()) {
	cfg := *c.Config
	cfg.AdvertiseAddress = cmp.Or(cfg.AdvertiseAddress, bridge)
	address, err := server.AdvertisedAddress(&cfg, c.Dir)
	if err != nil { // The provider will take any port.
		address = net.JoinHostPort(bridge, "0")
	}
	release = func() {}
	if listener, err := net.Listen("tcp", address); err == nil {
		address, release = listener.Addr().String(), func() { listener.Close() }
	}
	return providerAt(address), release
}

func providerAt(address string) target {
	return target{"firewall", address, "the provider at " + address, firewallFix(runtime.GOOS, address)}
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

// reach takes the variables and files of the install script, so as to download the way that does.
func reach(ctx context.Context, runner scriptRunner, install kubeadm.Script, vm string, targets []target) ([]Finding, error) {
	script := kubeadm.Script{Name: "reach", Body: reachScript, Env: install.Env, Files: install.Files}
	for _, target := range targets {
		script.Args = append(script.Args, target.address)
	}
	output, err := runner.Run(ctx, vm, script)
	if err != nil {
		return nil, err
	}
	answers := strings.Split(strings.TrimSpace(string(output)), "\n")
	if len(answers) != len(targets) {
		return nil, fmt.Errorf("%s gave %d answers to %d questions", vm, len(answers), len(targets))
	}
	findings := make([]Finding, len(targets))
	for i, target := range targets {
		findings[i] = fine(target.check, "a guest reaches "+target.label)
		if answers[i] != "ok" {
			findings[i] = problem(target.check, "a guest cannot reach "+target.label+": "+answers[i], target.fix)
		}
	}
	return findings, nil
}
