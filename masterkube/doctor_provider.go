package masterkube

import (
	"context"
	"errors"

	"multipass-autoscaler/internal/server"
	"multipass-autoscaler/proto/adminpb"
)

// checkProvider asks the provider that runs, which may be denied what this process is allowed.
func (c Cluster) checkProvider(ctx context.Context) []Finding {
	const check = "provider"
	client, err := server.Dial(ctx, c.Dir)
	if errors.Is(err, server.ErrNotRunning) {
		return nil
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
