package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"multipass-autoscaler/provider"
)

// Confirm implements provider.Bootstrap.
func (b *Bootstrap) Confirm(ctx context.Context, vm string, needs provider.Needs) error {
	patience := 2 * b.Config.Multipass.Timeouts.Answer()
	confirm := script("confirm", "check-mounts.sh")
	confirm.Args, confirm.Env = needs.Mounts, map[string]string{
		"DNS": needs.DNS, "MASQUERADES": strconv.FormatBool(needs.Network && b.OwnPodNetwork), "PATIENCE": strconv.Itoa(int(patience.Seconds())),
	}
	output, err := b.guests.Run(ctx, vm, confirm)
	switch lack, detail, _ := strings.Cut(strings.TrimSpace(string(output)), " "); {
	case err != nil || lack == "":
		return err
	case lack == "mount":
		return provider.Mark(errors.New(detail), provider.ErrMountFailed)
	case !b.OwnPodNetwork:
		// Another pod network may have a policy that keeps the node itself from the DNS pods.
		return provider.Mark(fmt.Errorf("it takes pods although %s after %s", detail, patience), provider.ErrUnconfirmed)
	default:
		return fmt.Errorf("%s after %s; see `kubectl -n kube-system get pods -o wide`", detail, patience)
	}
}
