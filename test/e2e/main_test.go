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

// check is a subtest that starts from where the last one ended.
type check struct {
	name string
	run  func(*testing.T)
}

// runInOrder stops at the first failure.
func runInOrder(t *testing.T, checks []check) {
	for _, c := range checks {
		if !t.Run(c.name, c.run) {
			return
		}
	}
}
