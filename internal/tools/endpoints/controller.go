// Package endpoints keeps Calico's host endpoints in step with the nodes.
//
// The work runs in rounds. A round finds Calico's API, lists nodes and endpoints, and then follows both by watch
// until the next resync or a failed listing. Nothing is written before both listings have succeeded.
package endpoints

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/golang/glog"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
)

const (
	// retryInterval is the pause after a round that failed or found no Calico.
	retryInterval  = 5 * time.Second
	requestTimeout = 30 * time.Second
	listTimeout    = 2 * time.Minute
	// onceAttempts is how many rounds RunOnce gives a write that keeps losing to another's.
	onceAttempts = 5
)

// Options says what a Controller does.
type Options struct {
	Settings config.Endpoints
	// DryRun reports changes and makes none.
	DryRun bool
	// Report is told of each change, one at a time.
	Report func(Change)
}

// Controller creates, repairs and removes the endpoints that the rules call for.
type Controller struct {
	options Options
	rules   rules
	core    corev1client.CoreV1Interface
	dynamic dynamic.Interface
	status  *status

	reportMu sync.Mutex
	// said holds the warnings that were logged, as each is logged once.
	said sync.Map
}

// New returns a controller that has not contacted the cluster yet.
func New(cluster *rest.Config, options Options) (*Controller, error) {
	rules, err := newRules(options.Settings)
	if err != nil {
		return nil, err
	}
	cluster = rest.CopyConfig(cluster)
	// The workers and the pacer bound the load; a limit on all requests would only leave new nodes unprotected for longer.
	cluster.QPS = -1
	c := &Controller{options: options, rules: rules, status: newStatus(options.Settings.Resync)}
	if c.core, err = corev1client.NewForConfig(cluster); err != nil {
		return nil, fmt.Errorf("set up the client for nodes: %w", err)
	}
	if c.dynamic, err = dynamic.NewForConfig(cluster); err != nil {
		return nil, fmt.Errorf("set up the client for host endpoints: %w", err)
	}
	return c, nil
}

// Run works until ctx ends. It outlasts every failure, and waits for Calico if there is none.
func (c *Controller) Run(ctx context.Context) {
	for ctx.Err() == nil {
		_, err := c.runRound(ctx, c.options.Settings.Resync)
		if err == nil || ctx.Err() != nil {
			continue
		}
		if errors.Is(err, errNoCalico) {
			c.status.waiting()
		} else {
			c.status.failed(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(retryInterval, c.options.Settings.Resync)):
		}
	}
}

// RunOnce brings the endpoints up to date and returns. It starts afresh if a write was out of date.
func (c *Controller) RunOnce(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		r, err := c.runRound(ctx, 0)
		if errors.Is(err, errNoCalico) {
			return fmt.Errorf("%w; install Calico, or run without --once to wait for it", err)
		}
		if err != nil {
			return err
		}
		lost := r.lost.Load()
		if lost == nil {
			return c.status.ready()
		}
		if attempt == onceAttempts {
			return fmt.Errorf("%w; %w", *lost, errContested)
		}
	}
}

func (c *Controller) runRound(ctx context.Context, duration time.Duration) (*round, error) {
	version, err := discoverCalico(ctx, c.core.RESTClient())
	if err != nil {
		return nil, err
	}
	r := c.newRound(calico{version, c.dynamic.Resource(version.WithResource(endpointResource))})
	return r, r.run(ctx, duration)
}

func (c *Controller) report(change Change) {
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	c.options.Report(change)
}

func (c *Controller) warnOnce(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, said := c.said.LoadOrStore(message, true); !said {
		glog.Warning(message)
	}
}
