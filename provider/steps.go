package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/golang/glog"
)

const (
	// settleTime lets the watch catch up with a step before the same one is tried again.
	settleTime   = 500 * time.Millisecond
	longestRetry = 30 * time.Second

	apiSteps = 64
)

// lane is a set of steps that share one limit, so that no kind of work can starve another.
type lane int

const (
	requestLane lane = iota
	refillLane
	upkeepLane
	removalLane
	apiLane
	drainLane
)

func (p *Provider) laneFull(l lane) bool { return p.lanes[l] >= p.laneLimit(l) }

func (p *Provider) laneLimit(l lane) int {
	switch l {
	case apiLane, drainLane:
		return apiSteps
	case refillLane:
		return max(p.config.Multipass.Parallelism/2, 1)
	default:
		return p.config.Multipass.Parallelism
	}
}

// step is one slow piece of work on a VM or its Node. The zero step means nothing to do.
type step struct {
	activity string
	lane     lane
	// run works without the lock, from copies of the records.
	run func(context.Context) error
	// failed takes run's error, inside a transaction. Without it the step is tried again.
	failed func(error)
	// interruptible steps end when their VM is doomed. The others boot it, and deleting a VM while
	// it boots has crashed Multipass.
	interruptible bool
	// alsoHolds is the turn of a second VM that the step uses.
	alsoHolds *turn
	// beforeClones keeps new clones from starting for as long as the step's VM is stopped.
	beforeClones bool
	// pause, if set, is the time until the same step runs again, whatever its outcome.
	pause time.Duration
}

// turn lets one step at a time work on something.
type turn struct {
	activity     string
	interrupt    context.CancelFunc
	beforeClones bool
	// retry applies for as long as the next step is the same as the last.
	last  string
	retry backoff
}

func (t *turn) busy() bool { return t.activity != "" }

// start runs a step, unless it has to wait. The loop will offer it again.
func (p *Provider) start(ctx context.Context, t *turn, s step) {
	switch {
	case s.run == nil, p.laneFull(s.lane):
		return
	case s.alsoHolds != nil && s.alsoHolds.busy():
		return
	case s.activity != t.last:
		t.last, t.retry = s.activity, backoff{}
	case p.clock.now < t.retry.notBefore:
		return
	}

	timeout := p.timeouts().Launch
	if s.lane == apiLane || s.lane == drainLane {
		timeout = p.timeouts().Answer()
	}
	stepCtx, cancel := context.WithTimeout(ctx, timeout)
	p.lanes[s.lane]++
	t.activity, t.beforeClones = s.activity, s.beforeClones
	if s.interruptible {
		t.interrupt = cancel
	}
	if s.alsoHolds != nil {
		s.alsoHolds.activity = "being cloned"
	}
	p.announce()

	p.steps.Go(func() {
		defer cancel()
		err := s.run(stepCtx)
		if err != nil {
			err = fmt.Errorf("%s: %w", s.activity, err)
		}
		// A step that our own exit cut short has not failed: the next run takes it up again.
		if err != nil && s.failed != nil && (ctx.Err() == nil || refused(err)) {
			_ = p.insist(ctx, func() { s.failed(err) })
		}
		p.note(func() { p.finishStep(t, s, err) })
	})
}

func (p *Provider) finishStep(t *turn, s step, err error) {
	p.lanes[s.lane]--
	t.activity, t.interrupt, t.beforeClones = "", nil, false
	if s.alsoHolds != nil {
		s.alsoHolds.activity = ""
	}
	if err == nil {
		t.retry = backoff{notBefore: p.clock.now + settleTime}
	} else {
		if err.Error() != t.retry.lastError && s.failed == nil {
			glog.V(1).Infof("%v; trying again", err)
		}
		t.retry.fail(p.clock.now, tick, longestRetry, err.Error())
	}
	if s.pause > 0 {
		t.retry.notBefore = p.clock.now + s.pause
	}
}

// Use runs work as the one operation on a prepared VM of ours.
func (p *Provider) Use(ctx context.Context, name string, work func(context.Context) error) error {
	var mine *turn
	err := p.await(ctx, func() bool {
		if m := p.vms.get(name); m == nil || m.Doomed || m.Stage != prepared || m.Role == RoleTemplate {
			return true
		}
		if t := &p.vm(name).guest; !t.busy() {
			mine, t.activity = t, "running a command"
		}
		return mine != nil
	})
	if err != nil {
		return err
	}
	if mine == nil {
		return fmt.Errorf("%w %.80q: it is not a prepared VM of this cluster", ErrUnknownNode, name)
	}
	defer p.note(func() { mine.activity = "" })
	return work(ctx)
}
