package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// WaitForRollout waits until the rollout of these instances has ended, and fails if a new node does.
// It names those of them that have been left after all.
func (c *Client) WaitForRollout(ctx context.Context, replacing []string, progress Progress) (left []string, err error) {
	w := rolloutWaiter{old: replacing, waiter: waiter{}, seen: map[string]bool{}}
	err = c.Watch(ctx, func(status *adminpb.StatusResponse) (done bool, err error) {
		left, done, err = w.see(status, progress)
		return done, err
	})
	return left, err
}

type rolloutWaiter struct {
	old []string
	waiter
	// seen holds the instances that have been given to the waiter.
	seen map[string]bool
}

func (w rolloutWaiter) see(status *adminpb.StatusResponse, progress Progress) (left []string, done bool, err error) {
	done = true
	for _, instance := range status.GetInstances() {
		isOld, leaving := slices.Contains(w.old, instance.GetId()), instance.GetPhase() == string(provider.Draining)
		switch {
		case isOld && leaving:
			w.await(instance, Deleted)
		case isOld && instance.GetInRollout():
			done = false
		case isOld:
			left = append(left, instance.GetName())
		case slices.Contains(w.old, instance.GetReplaces()) && !leaving:
			w.await(instance, Ready)
		}
	}
	settled, err := w.waiter.see(status, progress)
	return left, done && settled, err
}

func (w rolloutWaiter) await(instance *adminpb.Instance, goal Goal) {
	if !w.seen[instance.GetId()] {
		w.seen[instance.GetId()] = true
		w.add(instance, goal)
	}
}
