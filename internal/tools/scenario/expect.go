package scenario

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"multipass-autoscaler/internal/tools/pace"
)

const pollInterval = 250 * time.Millisecond

// bounds is the range that a count must be in.
type bounds struct{ least, most int }

func (b bounds) admit(count int) bool { return b.least <= count && count <= b.most }

// timing gives an assert some time to become true, and then has it stay true for some more.
type timing struct {
	within, hold time.Duration
	// speed turns these real times back into the scenario's.
	speed pace.Speed
}

// observer follows something, and says what it last found.
type observer interface {
	// within reports whether a condition comes true in time. It checks at least once.
	within(ctx context.Context, limit time.Duration, condition func() bool) (bool, error)
	fmt.Stringer
}

// unmet is the failure of an assert, as against a failure to check it.
type unmet string

func (u unmet) Error() string { return string(u) }

func (t timing) expect(ctx context.Context, found observer, holds func() bool) error {
	reached, err := found.within(ctx, t.within, holds)
	if err != nil {
		return err
	}
	if !reached {
		return unmet("found " + found.String())
	}
	if t.hold == 0 {
		return nil
	}
	since := time.Now()
	broken, err := found.within(ctx, t.hold, func() bool { return !holds() })
	if broken {
		return unmet(fmt.Sprintf("held for only %s, then found %s", t.speed.Simulated(time.Since(since)).Round(100*time.Millisecond), found))
	}
	return err
}

// expectCount polls what cannot be watched.
func (t timing) expectCount(ctx context.Context, want bounds, look func(context.Context) (count int, found string, err error)) error {
	p := &poller{look: look, interval: max(t.speed.Real(pollInterval), pollInterval/10)}
	return t.expect(ctx, p, func() bool { return want.admit(p.count) })
}

type poller struct {
	look     func(context.Context) (int, string, error)
	interval time.Duration
	count    int
	found    string
}

func (p *poller) within(ctx context.Context, limit time.Duration, condition func() bool) (met bool, err error) {
	end := time.Now().Add(limit)
	err = wait.PollUntilContextCancel(ctx, p.interval, true, func(ctx context.Context) (done bool, err error) {
		last := !time.Now().Before(end)
		if p.count, p.found, err = p.look(ctx); err != nil {
			return false, err
		}
		met = condition()
		return met || last, nil
	})
	return met, err
}

func (p *poller) String() string { return p.found }
