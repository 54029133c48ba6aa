package server

import (
	"github.com/prometheus/client_golang/prometheus"

	services "multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/lifecycle"
)

// stateCollector reads sizes at each scrape, so they cost nothing while nobody looks.
type stateCollector struct {
	provider *provider.Provider
	activity *services.Activity
}

// Describe sends nothing, which leaves Collect free to send any metric.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	status := c.provider.Status()
	scrape(out).groups(status)
	scrape(out).machines(status)
	scrape(out).resources("budget_limit", "What all VMs together may use, in cores or bytes; 0 is no limit.", status.Budget)
	scrape(out).resources("budget_used", "What all VMs together use, in cores or bytes.", status.Used)
	for _, host := range status.Hosts {
		answers := map[bool]float64{true: 1}[host.Health == lifecycle.HostAnswers]
		scrape(out).gauge("host_up", "Whether a host's Multipass answers.", answers, prometheus.Labels{"host": host.Name})
	}
	scrape(out).gauge("problems", "Faults of the host that status lists.", float64(len(status.Problems)), nil)
	if last := c.activity.LastRefresh(); !last.IsZero() {
		scrape(out).gauge("last_refresh_timestamp_seconds", "When the autoscaler last began a loop.", float64(last.Unix()), nil)
	}
	handshakes := prometheus.NewDesc(metricPrefix+"failed_handshakes_total", "Connections that TLS turned away.", nil, nil)
	out <- prometheus.MustNewConstMetric(handshakes, prometheus.CounterValue, float64(c.activity.FailedHandshakes().Count))
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(metricPrefix+name, help, nil, labels), prometheus.GaugeValue, value)
}

func (s scrape) groups(status provider.Status) {
	counts := map[[2]string]float64{}
	for _, instance := range status.Instances {
		counts[[2]string{instance.Group, string(instance.Phase)}]++
	}
	phases := []provider.Phase{provider.Pending, provider.Joining, provider.Running, provider.Stopped, provider.Draining, provider.Failed}
	for _, group := range status.Groups {
		for size, value := range map[string]int{"min": group.Min, "max": group.Max, "target": group.Target, "ready": group.Ready} {
			s.gauge("group_size", "A group's limits, its target and its Ready nodes.", float64(value), prometheus.Labels{"group": group.Name, "size": size})
		}
		for _, phase := range phases {
			s.gauge("instances", "Instances in each phase.", counts[[2]string{group.Name, string(phase)}], prometheus.Labels{"group": group.Name, "phase": string(phase)})
		}
	}
}

func (s scrape) machines(status provider.Status) {
	counts := map[[2]string]float64{}
	for _, machine := range status.Machines {
		counts[[2]string{string(machine.Role), machine.Power.String()}]++
	}
	for key, count := range counts {
		s.gauge("vms", "VMs that the provider made.", count, prometheus.Labels{"role": key[0], "power": key[1]})
	}
}

func (s scrape) resources(name, help string, amounts config.Budget) {
	s.gauge(name, help, float64(amounts.CPUs), prometheus.Labels{"resource": "cpu"})
	s.gauge(name, help, float64(amounts.Memory), prometheus.Labels{"resource": "memory"})
	s.gauge(name, help, float64(amounts.Disk), prometheus.Labels{"resource": "disk"})
}
