package operation

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/types/known/durationpb"

	"multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/proto/inspectpb"
)

// List says where each Operation is. It asks the API server, not the watch, so that a change made a
// moment ago shows as pending.
func (m *Manager) List(ctx context.Context) (*inspectpb.ListOperationsResponse, error) {
	all, err := m.catalog.list(ctx)
	if err != nil {
		return nil, err
	}
	running := slices.DeleteFunc(m.guests.Nodes(), func(n guestshell.Node) bool { return !n.Running() })

	m.mu.Lock()
	defer m.mu.Unlock()
	report := &inspectpb.ListOperationsResponse{SyncFailures: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		report.Operations = append(report.Operations, m.describe(all[name], running))
	}
	for _, node := range running {
		if err := m.copyOn(node.Name).failure; err != nil {
			report.SyncFailures[node.Name] = grpc.ValidText(err.Error())
		}
	}
	return report, nil
}

// describe divides the nodes by whether they hold this version. It needs the lock.
func (m *Manager) describe(op Operation, nodes []guestshell.Node) *inspectpb.Operation {
	message := &inspectpb.Operation{Name: op.Name, Kind: op.Kind, Version: op.Version, Timeout: durationpb.New(op.Timeout), ArgKeys: op.ArgKeys}
	if op.Unsupported != nil {
		message.Unsupported = op.Unsupported.Error()
		return message
	}
	for _, node := range nodes {
		if m.copyOn(node.Name).held[op.Name].Version == op.Version {
			message.InSync = append(message.InSync, node.Name)
		} else {
			message.Pending = append(message.Pending, node.Name)
		}
	}
	return message
}

// Collect is a prometheus.CollectorFunc. A scrape sees one whole set, never a gap between two.
func (m *Manager) Collect(metrics chan<- prometheus.Metric) {
	m.mu.Lock()
	known := m.known
	m.mu.Unlock()
	info := prometheus.NewDesc("operation_info", "1 for each Operation in the cluster.", []string{"name"}, nil)
	for name := range known {
		metrics <- prometheus.MustNewConstMetric(info, prometheus.GaugeValue, 1, name)
	}
}
