package endpoints

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/golang/glog"
)

// stallMargin is how long past a resync the loop may show no sign of life. It exceeds every timeout in a round.
const stallMargin = 5 * time.Minute

// status is what the log, the health checks and the metrics say about the loop.
type status struct {
	stallLimit time.Duration

	mu       sync.Mutex
	lastSign time.Time
	// lastLogged keeps a state that lasts from being logged at every retry.
	lastLogged string
	hasCalico  bool
	// roundErr says why the loop does not follow the cluster. Waiting for Calico is no error.
	roundErr error
	// failing holds the error of each endpoint whose last write in this round failed.
	failing map[string]error

	writes         map[Action]int
	rounds, errors int
}

func newStatus(resync time.Duration) *status {
	return &status{
		stallLimit: resync + stallMargin,
		lastSign:   time.Now(),
		roundErr:   errors.New("the cluster is not listed yet"),
		failing:    map[string]error{},
		writes:     map[Action]int{},
	}
}

// update applies a change, which also shows that the loop is alive.
func (s *status) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSign = time.Now()
	change()
}

// enter starts a new state of the loop.
func (s *status) enter(err error, log func(...any), message string) {
	s.roundErr = err
	clear(s.failing)
	if message != s.lastLogged {
		s.lastLogged = message
		log(message)
	}
}

func (s *status) following(api string) {
	s.update(func() {
		s.hasCalico = true
		s.rounds++
		s.enter(nil, glog.Info, "Keeping host endpoints in step with the nodes, through "+api)
	})
}

func (s *status) waiting() {
	s.update(func() {
		s.hasCalico = false
		s.enter(nil, glog.Info, "The cluster has no Calico; host endpoints wait for it")
	})
}

func (s *status) failed(err error) {
	s.update(func() {
		s.errors++
		s.enter(err, glog.Warning, fmt.Sprintf("Host endpoints stay as they are until this is resolved: %v", err))
	})
}

func (s *status) wrote(action Action) { s.update(func() { s.writes[action]++ }) }

func (s *status) reconciled(name string, err error) {
	s.update(func() {
		if err == nil {
			delete(s.failing, name)
			return
		}
		if s.failing[name] == nil {
			glog.Warningf("Failed to %v", err)
		}
		s.errors++
		s.failing[name] = err
	})
}

// live fails if the loop is stuck, which only a restart cures.
func (s *status) live() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silence := time.Since(s.lastSign); silence > s.stallLimit {
		return fmt.Errorf("the loop has done nothing for %s", silence.Round(time.Second))
	}
	return nil
}

// ready fails while endpoints may not be what the rules call for.
func (s *status) ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.roundErr != nil || len(s.failing) == 0 {
		return s.roundErr
	}
	first := slices.Min(slices.Collect(maps.Keys(s.failing)))
	return fmt.Errorf("%d failed, such as: %w", len(s.failing), s.failing[first])
}
