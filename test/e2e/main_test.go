//go:build e2e

// Package e2e tests the real program with real kubelets on the rig. A cluster is costly, so each
// top-level test makes one and runs its checks as subtests.
package e2e

import (
	"testing"

	"multipass-autoscaler/test/testbed"
)

var host *testbed.Host

func TestMain(m *testing.M) {
	testbed.Main(func(h *testbed.Host) int {
		host = h
		return m.Run()
	})
}
