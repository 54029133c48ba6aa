//go:build multipass

// Package journey takes a cluster through its life as a user would, on whatever multipass is on PATH.
package journey

import (
	"testing"
)

func TestJourney(t *testing.T) {
	j := begin(t)
	j.run(t, "doctor", func(t *testing.T) { j.command(t, "doctor") })
	// Every other case makes what it needs, and so can run alone.
	for _, c := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"firewall", j.hostDropsConnections},
		{"up", func(t *testing.T) { j.needOwnCluster(t); j.apply(t, unchanged) }},
		{"autoscaler", j.autoscalerFollowsAPod},
		{"clone", j.nodeIsCloned},
		{"stopped standby", j.nodeIsAStoppedStandby},
		{"suspended standby", j.nodeIsASuspendedStandby},
		{"running standby", j.nodeIsARunningStandby},
		{"launch", j.nodeIsLaunched},
		{"kill in a launch", j.providerIsKilledInALaunch},
		{"volume, load balancer and cache", j.appKeepsItsData},
		{"group like a cloud's", j.nodeIsLikeAClouds},
		{"node stop and start", j.nodeStopsAndStarts},
		{"reboot", j.nodeReboots},
		{"stop and start", j.clusterStopsAndStarts},
	} {
		if !j.run(t, c.name, c.run) && j.cluster == nil {
			break
		}
	}
}
