//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// askWeb returns a check that reaches the web app in each of its three ways.
func (c *livedIn) askWeb(t *testing.T) func(context.Context) error {
	balancer, ingress := c.Address(t, "default", "web")+"/hostname", c.Address(t, "multipass-autoscaler", "ingress")+"/hostname"
	return func(ctx context.Context) error {
		return errors.Join(
			testbed.Fetch(ctx, balancer, "", "web-"), testbed.Fetch(ctx, ingress, "ingress.test", "web-"), testbed.Fetch(ctx, ingress, "gateway.test", "web-"),
		)
	}
}

func (c *livedIn) waitForWeb(t *testing.T) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		ready, err := c.kubectl(t, "get", "deployment", "web", "-o", "jsonpath={.status.readyReplicas}")
		return errors.Join(err, wantText(ready, "2"), c.askWeb(t)(t.Context()))
	})
}

func (c *livedIn) webAppServes(t *testing.T) {
	c.deploy(t, "web.yaml")
	c.growTo(t, 3)
	c.waitForWeb(t)
	sandboxtest.Eventually(t, func() error {
		return wantText(c.mustKubectl(t, "get", "ingress", "web"), c.Address(t, "multipass-autoscaler", "ingress"))
	})
}

// underLoad fails if any request to the web app does while work runs.
func (c *livedIn) underLoad(t *testing.T, work func()) {
	t.Helper()
	ask := c.askWeb(t)
	ctx, stop := context.WithTimeout(t.Context(), 15*time.Minute)
	defer stop()
	var rounds int
	failures := make(chan error, 1)
	go func() {
		var failed error
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			if err := ask(t.Context()); err != nil {
				failed = errors.Join(failed, fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), err))
			}
			rounds++
		}
		failures <- failed
	}()
	work()
	stop()
	must.Succeed(t, <-failures)
	t.Logf("%d rounds of three requests have succeeded", rounds)
}

func (c *livedIn) addressesAreYielded(t *testing.T) {
	c.mustKubectl(t, "create", "service", "loadbalancer", "greedy", "--tcp=22,6443")
	first := c.Address(t, "default", "greedy")

	// As when the DHCP server has leased it to a VM of the user's that was stopped.
	host.Multipass(t, "launch", "--name", "latecomer")
	must.Succeed(t, server.Stop(t.Context(), c.cli.StateDir))
	host.Shell(t, "latecomer", "ip address add "+first+"/32 dev eth0")
	sandboxtest.Eventually(t, func() error {
		if held := host.Shell(t, c.summary.ControlPlane, "ip address show label lo:service"); strings.Contains(held, first+"/") {
			return errors.New(held)
		}
		return nil
	})
	c.bringUp(t, "start")
	sandboxtest.Eventually(t, func() error {
		if c.Address(t, "default", "greedy") == first {
			return fmt.Errorf("the Service still has %s", first)
		}
		return nil
	})
	host.Multipass(t, "delete", "--purge", "latecomer")

	c.mustKubectl(t, "patch", "service", "greedy", "-p", fmt.Sprintf(`{"spec": {"loadBalancerIP": %q}}`, c.summary.Address))
	sandboxtest.Eventually(t, func() error { return wantText(c.cli.Run(t, "status"), "is not a free address") })
	must.Succeed(t, wantText(c.mustKubectl(t, "get", "service", "greedy"), "<pending>"))
	c.mustKubectl(t, "delete", "service", "greedy")
}
