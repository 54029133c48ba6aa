package masterkube

import (
	"context"
	"errors"

	"multipass-autoscaler/internal/driver/host"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// checkProvider asks the provider that runs, which may be denied what this process is allowed.
func (c Cluster) checkProvider(ctx context.Context) []Finding {
	const check = "provider"
	client, err := server.Dial(ctx, c.Dir)
	if errors.Is(err, server.ErrNotRunning) {
		return c.explainNoProvider(ctx)
	}
	var status *adminpb.StatusResponse
	if err == nil {
		defer client.Close()
		status, err = client.Status(ctx, &adminpb.StatusRequest{})
	}
	problems := status.GetProblems()
	if err != nil {
		problems = []string{err.Error()}
	}
	if len(problems) == 0 {
		return []Finding{fine(check, "it runs, and reports no problem")}
	}
	findings := make([]Finding, len(problems))
	for i, text := range problems {
		findings[i] = problem(check, text, "`multipass-autoscaler logs` has more.")
	}
	return findings
}

// explainNoProvider finds nothing before there is a cluster.
func (c Cluster) explainNoProvider(ctx context.Context) []Finding {
	const check, dead = "provider", "it is not running, so no node is added or removed"
	r, err := c.readRecord()
	switch {
	case !provider.HasStore(c.Dir), err == nil && !r.Complete:
		return nil
	case err != nil:
		return []Finding{problem(check, dead, "Run `multipass-autoscaler serve`.")}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeouts().Answer())
	defer cancel()
	if powers, _ := host.New(c.Config, c.Config.ControlPlaneHost()).List(ctx); powers[r.ControlPlane] == lifecycle.PowerStopped {
		return []Finding{{Check: check, Verdict: Skipped, Detail: "the cluster is stopped; `multipass-autoscaler start` resumes it"}}
	}
	return []Finding{problem(check, dead, "Run `multipass-autoscaler start`.")}
}
