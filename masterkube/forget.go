package masterkube

import (
	"context"
	"errors"
	"fmt"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// ForgetHost gives up the VMs of a host that is gone for good, with or without a provider that runs, and names them.
func (c Cluster) ForgetHost(ctx context.Context, name string) (left []string, err error) {
	if !provider.HasStore(c.Dir) {
		return nil, fmt.Errorf("there is no cluster in %s; check --config and --state-dir", c.Dir)
	}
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
	if err != nil {
		return nil, err
	}
	return left, statedir.RemoveMatches(c.Dir, probeFileOf(name))
}
