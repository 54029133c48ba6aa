package operation

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"multipass-autoscaler/internal/tools/guestshell"
)

// Report says where each Operation is.
type Report struct {
	Operations []Placement
	// Failures maps running nodes to the reason why their last sync failed.
	Failures map[string]string
}

// Placement divides the running nodes by whether they hold an Operation's current version.
type Placement struct {
	Operation
	InSync, Pending []string
}

// List asks the API server, not the watch, so that a change made a moment ago shows as pending.
func (m *Manager) List(ctx context.Context) (Report, error) {
	source, err := m.source()
	if err != nil {
		return Report{}, err
	}
	all, _, err := source.list(ctx)
	if err != nil {
		return Report{}, err
	}
	running := slices.DeleteFunc(m.guests.Nodes(), func(n guestshell.Node) bool { return !n.Running() })

	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{Failures: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		report.Operations = append(report.Operations, m.place(all[name], running))
	}
	for _, n := range running {
		if err := m.copyOn(n.Name).failure; err != nil {
			report.Failures[n.Name] = err.Error()
		}
	}
	return report, nil
}

func (m *Manager) place(op Operation, nodes []guestshell.Node) Placement {
	placement := Placement{Operation: op}
	if op.Unsupported != nil {
		return placement
	}
	for _, n := range nodes {
		if m.copyOn(n.Name).held[op.Name] == op.Version {
			placement.InSync = append(placement.InSync, n.Name)
		} else {
			placement.Pending = append(placement.Pending, n.Name)
		}
	}
	return placement
}

func infoMetric() *prometheus.Desc {
	return prometheus.NewDesc("operation_info", "1 for each Operation in the cluster.", []string{"name"}, nil)
}

// Describe implements prometheus.Collector.
func (*Manager) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- infoMetric() }

// Collect implements prometheus.Collector. A scrape sees one whole set, never a gap between two.
func (m *Manager) Collect(metrics chan<- prometheus.Metric) {
	m.mu.Lock()
	known := m.known
	m.mu.Unlock()
	info := infoMetric()
	for name := range known {
		metrics <- prometheus.MustNewConstMetric(info, prometheus.GaugeValue, 1, name)
	}
}
