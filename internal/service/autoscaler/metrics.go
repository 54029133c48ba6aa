package autoscaler

import (
	"context"
	"net"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is what the autoscaler's own gauges say.
type Metrics struct {
	CoolingDown, CoolDownKnown bool
}

// Dial connects to a port on the loopback of wherever the autoscaler runs.
type Dial func(ctx context.Context, port string) (net.Conn, error)

// ReadMetrics asks the autoscaler that was given an --address.
func ReadMetrics(ctx context.Context, dial Dial, address string) (Metrics, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return Metrics{}, err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dial(ctx, port) },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/metrics", nil)
	if err != nil {
		return Metrics{}, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Metrics{}, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	gauges := families["cluster_autoscaler_scale_down_in_cooldown"].GetMetric()
	return Metrics{CoolingDown: len(gauges) > 0 && gauges[0].GetGauge().GetValue() == 1, CoolDownKnown: len(gauges) > 0}, err
}
