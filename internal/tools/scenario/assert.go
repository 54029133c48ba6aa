package scenario

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// bound is how a count is compared. The zero value is for an exact one.
type bound string

const (
	atLeast bound = "least"
	atMost  bound = "most"
)

// assertCount needs a count to be reached within some time, and then to hold for some more.
type assertCount struct {
	bound              bound
	count              int
	class, kind, state string
	within, hold       time.Duration
}

func (a assertCount) run(ctx context.Context, r *runner) (string, error) {
	found := r.newTally(a.kind, inClass(a.class))
	holds := func() bool { return a.accepts(found.count(a.state)) }
	reached, err := found.within(ctx, a.within, holds)
	if err != nil {
		return "", err
	}
	if !reached {
		return "", fmt.Errorf("found %s%s", found, r.explain(ctx, a, found))
	}
	if a.hold == 0 {
		return "", nil
	}
	since := time.Now()
	broken, err := found.within(ctx, a.hold, func() bool { return !holds() })
	if broken {
		return "", fmt.Errorf("held for only %s, then found %s%s", time.Since(since).Round(100*time.Millisecond), found, r.explain(ctx, a, found))
	}
	return "", err
}

func (a assertCount) accepts(count int) bool {
	switch a.bound {
	case atLeast:
		return count >= a.count
	case atMost:
		return count <= a.count
	default:
		return count == a.count
	}
}

type assertAPI struct {
	version, kind, group string
	within               time.Duration
}

// run polls, because discovery cannot be watched.
func (a assertAPI) run(ctx context.Context, r *runner) (string, error) {
	const interval = 250 * time.Millisecond
	deadline := time.Now().Add(a.within)
	for {
		err := a.check(ctx, r)
		if err == nil || !time.Now().Before(deadline) {
			return "", err
		}
		if _, err := pause(min(interval, time.Until(deadline))).run(ctx, r); err != nil {
			return "", err
		}
	}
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
		if kinds = append(kinds, resource.Kind); !strings.EqualFold(resource.Kind, a.kind) {
			continue
		}
		client, err := dynamic.NewForConfig(r.target.Access)
		if err == nil {
			_, err = client.Resource(api.WithResource(resource.Name)).List(ctx, metav1.ListOptions{Limit: 1})
		}
		return err
	}
	return fmt.Errorf("found only these kinds in %s: %s", api, strings.Join(kinds, ", "))
}

type pause time.Duration

func (p pause) run(ctx context.Context, _ *runner) (string, error) {
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(time.Duration(p)):
		return "", nil
	}
}
