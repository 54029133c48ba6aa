package scenario

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// assertCount needs a count to come into a range within some time, and then to stay there for some more.
type assertCount struct {
	least, most        int
	class, kind, state string
	within, hold       time.Duration
}

func (a assertCount) run(ctx context.Context, r *runner) error {
	found := r.newTally(a.kind, inClass(a.class))
	holds := func() bool { return a.least <= found.count(a.state) && found.count(a.state) <= a.most }
	reached, err := found.within(ctx, a.within, holds)
	if err != nil {
		return err
	}
	if !reached {
		return fmt.Errorf("found %s", r.explain(ctx, a, found))
	}
	if a.hold == 0 {
		return nil
	}
	since := time.Now()
	broken, err := found.within(ctx, a.hold, func() bool { return !holds() })
	if broken {
		return fmt.Errorf("held for only %s, then found %s", time.Since(since).Round(100*time.Millisecond), r.explain(ctx, a, found))
	}
	return err
}

type assertAPI struct {
	version, kind, group string
	within               time.Duration
}

// run polls, because discovery cannot be watched.
func (a assertAPI) run(ctx context.Context, r *runner) error {
	served := func(ctx context.Context) (bool, error) { return a.check(ctx, r) == nil, nil }
	if wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, a.within, true, served) == nil {
		return nil
	}
	return a.check(ctx, r)
}

func (a assertAPI) check(ctx context.Context, r *runner) error {
	api := schema.GroupVersion{Group: a.group, Version: a.version}
	served, err := r.client.Discovery().ServerResourcesForGroupVersion(api.String())
	if err != nil {
		return fmt.Errorf("found no API %s: %w", api, err)
	}
	var kinds []string
	for _, resource := range served.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		if strings.EqualFold(resource.Kind, a.kind) {
			_, err := r.metadata.Resource(api.WithResource(resource.Name)).List(ctx, metav1.ListOptions{Limit: 1})
			return err
		}
		kinds = append(kinds, resource.Kind)
	}
	return fmt.Errorf("found only these kinds in %s: %s", api, strings.Join(kinds, ", "))
}

type pause time.Duration

func (p pause) run(ctx context.Context, _ *runner) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(p)):
		return nil
	}
}
