package provider

import (
	"context"
	"sync"
	"time"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider/lifecycle"
)

const (
	// settleTime lets the watch catch up with a step at the API server before the same one is tried again.
	settleTime   = 500 * time.Millisecond
	longestRetry = 30 * time.Second

	apiSteps = 64
)

// lane is a set of steps that share one limit, so that no kind of work can starve another.
type lane int

const (
	closedLane lane = iota
	requestLane
	refillLane
	suspendLane
	upkeepLane
	removalLane
	apiLane
	drainLane
)

func (l lane) limit(parallelism int) int {
	switch l {
	case closedLane:
		return 0
	case apiLane, drainLane:
		return apiSteps
	case suspendLane:
		return 1 // Each holds the daemon, and a request that comes meanwhile must not find a queue of them.
	case refillLane:
		return max(parallelism/2, 1)
	default:
		return parallelism
	}
}

// turn lets one step at a time work on something.
type turn struct {
	work      lifecycle.Work
	interrupt context.CancelFunc
	// last has been asked for since then, and retry applies for as long as it is.
	last  lifecycle.Work
	since time.Duration
	retry backoff
}

func (t *turn) busy() bool { return t.work != lifecycle.NoWork }

func (t *turn) lastError() string { return t.retry.lastError }

// ask reports whether work could begin now.
func (t *turn) ask(work lifecycle.Work, now time.Duration) bool {
	if t.busy() || work == lifecycle.NoWork {
		return false
	}
	if work == lifecycle.CutPower {
		work = lifecycle.ShutDown // The two alternate, and so slow down as one.
	}
	if work != t.last {
		t.last, t.since, t.retry = work, now, backoff{}
	}
	return now >= t.retry.notBefore
}

// rest sets the time before the same work is tried again.
func (t *turn) rest(err error, now time.Duration, timeouts config.Timeouts) {
	switch {
	case err != nil && t.last.Drains():
		// Each attempt has waited already, and a pod should go soon after its budget allows it.
		t.retry.fail(now, tick, tick, err.Error())
	case err != nil:
		t.retry.fail(now, tick, longestRetry, err.Error())
	case t.last == lifecycle.Reregister:
		t.retry = backoff{notBefore: now + timeouts.Answer()}
	case t.last.AtAPIServer():
		t.retry = backoff{notBefore: now + settleTime}
	default:
		t.retry = backoff{}
	}
}

// runner counts the steps under way.
type runner struct {
	steps sync.WaitGroup
	lanes map[hostLane]int
}

// hostLane gives each host its own limits. Those at the API server hold for all, and have no host.
type hostLane struct {
	lane
	host string
}

// reserve takes a step's turns and its place in its lane.
func (r *runner) reserve(s *step) {
	r.lanes[s.lane]++
	s.turn.work = s.Work
	if s.templateTurn != nil {
		s.templateTurn.work = lifecycle.Lend
	}
}

func (r *runner) release(s *step) {
	r.lanes[s.lane]--
	s.turn.work, s.turn.interrupt = lifecycle.NoWork, nil
	if s.templateTurn != nil {
		s.templateTurn.work = lifecycle.NoWork
	}
}
