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

	"multipass-autoscaler/internal/config"
	"multipass-autoscaler/internal/kubeadm"
	"multipass-autoscaler/internal/server"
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
				findings, err = c.probe(ctx, machines, machines.InstallEnv(), vm)
				return "", err
			})
		})
	}
	switch {
	case errors.Is(err, multipass.ErrNoRoute):
		return append(findings, problem("guest", "Multipass runs the VM, but this program cannot reach it", noRouteFix(runtime.GOOS)))
	case err != nil:
		return append(findings, problem("guest", err.Error(), "See whether `multipass launch` and `multipass shell` work by hand."))
	}
	return findings
}

func noRouteFix(system string) string {
	const vpn = "Disconnect any VPN, and let the firewall pass traffic on the Multipass network."
	if system == "darwin" {
		return "Allow your terminal under System Settings > Privacy & Security > Local Network, and restart it. " + vpn
	}
	return vpn
}

// probe takes the variables of the install script, so as to download the way that does.
func (c Cluster) probe(ctx context.Context, runner scriptRunner, env map[string]string, vm string) ([]Finding, error) {
	address, err := guestAddress(ctx, runner, vm)
	if err != nil {
		return nil, err
	}
	findings := []Finding{fine("guest", vm+" at "+address.Addr().String())}
	targets := downloads(c.Config, env["REPOSITORY"])
	if bridge, err := bridgeAddress(address); err != nil {
		findings = append(findings, problem("firewall", err.Error(), "Without that, the autoscaler in the cluster cannot call the provider."))
	} else {
		provider, release := c.providerTarget(bridge.String())
		defer release()
		targets = append(targets, provider)
	}
	reached, err := reach(ctx, runner, env, vm, targets)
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
	host, port, _ := net.SplitHostPort(address)
	fix := fmt.Sprintf("Let the Multipass network reach TCP port %[1]s of this host. With ufw: sudo ufw allow to %[2]s port %[1]s proto tcp", port, host)
	return target{"firewall", address, "the provider at " + address, fix}, release
}

func downloads(cfg *config.Config, repository string) []target {
	const fix = "Check the guests' DNS and any VPN, or set proxy or "
	targets := []target{
		{"packages", "apt", "the Ubuntu archive", fix + "mirrors.ubuntu."},
		{"packages", repository + "Release.key", repository, fix + "mirrors.kubernetes. Check kubernetesVersion too."},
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

func reach(ctx context.Context, runner scriptRunner, env map[string]string, vm string, targets []target) ([]Finding, error) {
	script := kubeadm.Script{Name: "reach", Body: reachScript, Env: env}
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
