package endpoints

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	livePath  = "/healthz"
	readyPath = "/readyz"
)

// Serve runs the controller with its metrics and health checks on listener, until ctx ends.
func (c *Controller) Serve(ctx context.Context, listener net.Listener) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(c.status.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle(livePath, probe(c.status.live))
	mux.Handle(readyPath, probe(c.status.ready))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: requestTimeout}

	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
		stop()
	}()
	c.Run(ctx)
	_ = server.Close()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve metrics and health checks: %w", err)
	}
	return nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

func (s *status) collect(out chan<- prometheus.Metric) {
	send := func(name, help string, kind prometheus.ValueType, value int, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("multipass_autoscaler_endpoints_"+name, help, nil, labels), kind, float64(value))
	}
	flag := map[bool]int{true: 1}
	send("ready", "1 unless a listing or a write is failing.", prometheus.GaugeValue, flag[s.ready() == nil], nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	send("calico", "1 if the cluster serves a HostEndpoint API.", prometheus.GaugeValue, flag[s.hasCalico], nil)
	send("resyncs_total", "Full listings of nodes and endpoints.", prometheus.CounterValue, s.rounds, nil)
	send("errors_total", "Failed listings and writes.", prometheus.CounterValue, s.errors, nil)
	for _, action := range []Action{Create, Update, Delete} {
		send("writes_total", "Changes made to endpoints.", prometheus.CounterValue, s.writes[action], prometheus.Labels{"action": string(action)})
	}
}
