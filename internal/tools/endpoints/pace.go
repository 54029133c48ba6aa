package endpoints

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// One endpoint gets writeBurst writes at once, and then one in each writeInterval.
const (
	writeBurst    = 10
	writeInterval = 5 * time.Second
)

var errContested = errors.New("something keeps changing it back; run one endpoint loop for each cluster, and mind that up runs one")

// pacer keeps two loops with different rules from undoing each other's work as fast as the API server answers.
type pacer struct{ byEndpoint sync.Map }

// pace makes a write unless the endpoint has had too many. Those that fail do not count, as the queue spaces them.
func (p *pacer) pace(name string, write func() error) error {
	stored, _ := p.byEndpoint.LoadOrStore(name, rate.NewLimiter(rate.Every(writeInterval), writeBurst))
	limiter := stored.(*rate.Limiter)
	if limiter.Tokens() < 1 {
		return errContested
	}
	err := write()
	if err == nil {
		limiter.Allow()
	}
	return err
}
