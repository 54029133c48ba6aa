package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/terminal"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
)

// Outdated says, a line for each kind, which nodes no longer match the config.
func Outdated(status *adminpb.StatusResponse) (lines []string) {
	names := map[string][]string{}
	for _, instance := range status.GetInstances() {
		if keys := strings.Join(instance.GetOutdated(), ", "); keys != "" {
			if instance.GetInRollout() {
				keys += "; a rollout is under way"
			}
			names[keys] = append(names[keys], instance.GetName())
		}
	}
	for _, keys := range slices.Sorted(maps.Keys(names)) {
		lines = append(lines, fmt.Sprintf("%s (%s)", strings.Join(names[keys], ", "), keys))
	}
	return lines
}

// WaitForRollout waits until the instances have been replaced, and fails if one is left.
func (c *Client) WaitForRollout(ctx context.Context, replacing []string, progress Progress) error {
	w := rolloutWaiter{old: replacing, waiter: waiter{}, seen: map[string]bool{}}
	return c.Watch(ctx, func(status *adminpb.StatusResponse) (bool, error) { return w.see(status, progress) })
}

type rolloutWaiter struct {
	old []string
	waiter
	// seen holds the instances that have been given to the waiter.
	seen map[string]bool
}

func (w rolloutWaiter) see(status *adminpb.StatusResponse, progress Progress) (done bool, err error) {
	done = true
	for _, instance := range status.GetInstances() {
		if !instance.GetInRollout() || instance.GetFailure() != nil {
			continue
		}
		done = false
		switch id := instance.GetId(); {
		case w.seen[id]:
		case instance.GetPhase() == string(provider.Draining):
			w.add(instance, Deleted)
			w.seen[id] = true
		case !isReady(instance) && len(instance.GetOutdated()) == 0:
			w.add(instance, Ready)
			w.seen[id] = true
		}
	}
	if settled, err := w.waiter.see(status, progress); err != nil || !done || !settled {
		return false, err
	}
	return true, w.leftOver(status)
}

func (w rolloutWaiter) leftOver(status *adminpb.StatusResponse) (err error) {
	for _, instance := range status.GetInstances() {
		if !slices.Contains(w.old, instance.GetId()) || len(instance.GetOutdated()) == 0 {
			continue
		}
		why := "run `rollout` again to learn why"
		if failure := FindGroup(status, instance.GetGroup()).GetLastError(); failure != "" {
			why = "its group's last error is: " + terminal.Printable(failure)
		}
		err = errors.Join(err, fmt.Errorf("%s was not replaced; %s", instance.GetName(), why))
	}
	return err
}
