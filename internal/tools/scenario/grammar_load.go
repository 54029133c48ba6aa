package scenario

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/tools/sandbox/load"
)

// workload names a Deployment or a StatefulSet. Its namespace is empty for the scenario's.
type workload struct{ kind, name, namespace string }

func (w *words) workload(kind string) workload {
	named := workload{kind: kind, name: w.name("a name")}
	if w.accept("in") {
		named.namespace = w.name("a namespace")
	}
	return named
}

func (w *words) load(ramps bool) action {
	w.oneOf("load")
	w.oneOf("of")
	s := setLoad{workload: w.workload(w.oneOf("deployment", "statefulset")), amounts: map[corev1.ResourceName]resource.Quantity{}}
	w.oneOf("to")
	for more := true; more; more = w.accept("and") {
		amount, name := w.amount(), corev1.ResourceName(w.oneOf(string(corev1.ResourceCPU), string(corev1.ResourceMemory)))
		_, repeated := s.amounts[name]
		w.require(!repeated, "each of cpu and memory at most once")
		s.amounts[name] = amount
	}
	if ramps {
		w.oneOf("over")
		s.over = w.duration()
	}
	return s
}

// amount keeps its case, as 1m and 1M are far apart.
func (w *words) amount() resource.Quantity {
	amount, err := load.ParseAmount(append(w.rest, "")[0])
	if err != nil {
		w.expected("an amount, such as 4, 500m or 2Gi")
		return amount
	}
	w.rest = w.rest[1:]
	return amount
}

func (w *words) wait() action {
	switch {
	case !w.accept("until"):
		return pause(w.duration())
	case w.accept("settled"):
		return settle{}
	}
	return pauseUntil(w.duration())
}
