package target

import (
	"context"
	"errors"
	"fmt"

	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/provider"
)

// clusterOrSandbox takes a running sandbox only where it cannot be mistaken for the cluster, running or not.
func (s search) clusterOrSandbox(ctx context.Context, clusterDir, sandboxDir string) (Target, error) {
	cluster, clusterErr := s.in(clusterDir)
	client, err := server.Dial(ctx, sandboxDir)
	if errors.Is(err, server.ErrNotRunning) {
		return cluster, clusterErr
	} else if err != nil {
		return Target{}, err
	}
	defer client.Close()
	switch sandbox, sandboxErr := s.in(sandboxDir); {
	case !provider.HasStore(clusterDir), errors.Is(clusterErr, ErrOwned) && sandboxErr == nil:
		return sandbox, sandboxErr
	case errors.Is(sandboxErr, ErrOwned):
		return cluster, clusterErr
	}
	return Target{}, fmt.Errorf("%s is a cluster of VMs, and also a sandbox that is running. Which do you mean?\n"+
		"  the cluster:  --state-dir %s\n  the sandbox:  --state-dir %s", s.atHand.Cluster, clusterDir, sandboxDir)
}

// byKubeconfig keeps a state directory only if its cluster is the one that the kubeconfig names.
func (s search) byKubeconfig(dirs []string) (Target, error) {
	named, err := nodes.RESTConfig(s.flags.Kubeconfig, "")
	if err != nil {
		return Target{}, err
	}
	for _, dir := range dirs {
		candidate, err := s.in(dir)
		if err != nil {
			continue
		}
		own := candidate
		own.kubeconfig = ""
		if access, err := own.Access(); err == nil && access.Host == named.Host {
			return candidate, nil
		}
	}
	return s.target(s.atHand, ""), nil
}
