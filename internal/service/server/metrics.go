package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/provider"
)

const metricPrefix = "multipass_autoscaler_"

// metrics counts what happens, and serves the counts to Prometheus.
type metrics struct {
	registry *prometheus.Registry
	server   *http.Server
	listener net.Listener

	rpcs, events, failures   *prometheus.CounterVec
	rpcSeconds, readySeconds *prometheus.HistogramVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: metricPrefix + name, Help: help, Buckets: buckets}, labels)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return &metrics{
		registry:     registry,
		server:       &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second},
		rpcs:         counter("rpcs_total", "Calls answered.", "method", "code"),
		events:       counter("events_total", "Changes in the life of nodes and VMs.", "group", "reason"),
		failures:     counter("failures_total", "The events that are failures.", "group", "reason"),
		rpcSeconds:   histogram("rpc_duration_seconds", "Time taken to answer a call.", prometheus.ExponentialBuckets(1e-5, 5, 9), "method"),
		readySeconds: histogram("node_ready_seconds", "Time from a request to a Ready node.", prometheus.ExponentialBuckets(1, 2, 11), "group"),
	}
}

// Metrics takes further collectors.
func (s *Server) Metrics() prometheus.Registerer { return s.metrics.registry }

// MetricsURL is where Prometheus finds the metrics.
func (s *Server) MetricsURL() string {
	return fmt.Sprintf("http://%s/metrics", s.metrics.listener.Addr())
}

func (m *metrics) listen(address string) error {
	var err error
	// To net.Listen, an empty address is every interface.
	if m.listener, err = net.Listen("tcp", cmp.Or(address, net.JoinHostPort(loopback, anyPort))); err != nil {
		return fmt.Errorf("%w; set metrics.listen in the config to a free address of this host", err)
	}
	return nil
}

func (m *metrics) measure(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	start := time.Now()
	response, err := handle(ctx, request)
	method := path.Base(info.FullMethod)
	m.rpcSeconds.WithLabelValues(method).Observe(time.Since(start).Seconds())
	m.rpcs.WithLabelValues(method, status.Code(err).String()).Inc()
	return response, err
}

func (m *metrics) count(event provider.Event) {
	m.events.WithLabelValues(event.Group, event.Reason).Inc()
	if event.Warning {
		m.failures.WithLabelValues(event.Group, event.Reason).Inc()
	}
	if event.ReadyAfter > 0 {
		m.readySeconds.WithLabelValues(event.Group).Observe(event.ReadyAfter.Seconds())
	}
}
