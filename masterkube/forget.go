package masterkube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// ForgetHost gives up the VMs of a host that is gone for good, with or without a provider that runs, and names them.
func (c Cluster) ForgetHost(ctx context.Context, name string) (left []string, err error) {
	if provider.HasStore(c.Dir) {
		if left, err = c.forgetMachines(ctx, name); err != nil {
			return nil, err
		}
	}
	if vm, _, err := c.readProbe(name); err == nil && name != "" {
		return append(left, vm), os.Remove(c.path(probeFileOf(name)))
	}
	if len(left) == 0 && !slices.ContainsFunc(c.Config.Hosts, func(h config.Host) bool { return h.Name == name }) {
		return nil, fmt.Errorf("no host of the cluster in %s is called %.80q; `status` lists them", c.Dir, name)
	}
	return left, nil
}

func (c Cluster) forgetMachines(ctx context.Context, name string) (left []string, err error) {
	client, err := server.Dial(ctx, c.Dir)
	if err == nil {
		defer client.Close()
		var response *adminpb.ForgetHostResponse
		response, err = client.ForgetHost(ctx, &adminpb.ForgetHostRequest{Name: name})
		left = response.GetVms()
	} else if errors.Is(err, server.ErrNotRunning) {
		err = c.withStore("Asking the hosts", func(p *provider.Provider) (err error) {
			p.AskHosts(ctx)
			left, err = p.ForgetHost(name)
			return err
		})
	}
	return left, err
}
