package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"multipass-autoscaler/provider"
)

// Confirm implements provider.Machines.
func (m *Machines) Confirm(ctx context.Context, vm string, needs provider.Needs) error {
	patience := 2 * m.timeouts.Answer()
	output, err := m.Run(ctx, vm, Script{
		Name: "confirm", Body: confirmScript, Args: needs.Mounts,
		Files: map[string]string{"check-mounts": checkMountsScript},
		Env: map[string]string{
			"DNS": needs.DNS, "MASQUERADES": strconv.FormatBool(needs.Network && m.ownNetwork), "PATIENCE": strconv.Itoa(int(patience.Seconds())),
		},
	})
	switch lack, detail, _ := strings.Cut(strings.TrimSpace(string(output)), " "); {
	case err != nil || lack == "":
		return vmError(err)
	case lack == "mount":
		return markedError{errors.New(detail), provider.ErrMountFailed}
	case !m.ownNetwork:
		// Another pod network may have a policy that keeps the node itself from the DNS pods.
		return markedError{fmt.Errorf("it takes pods although %s after %s", detail, patience), provider.ErrUnconfirmed}
	default:
		return fmt.Errorf("%s after %s; see `kubectl -n kube-system get pods -o wide`", detail, patience)
	}
}
