// Package snapshot keeps of a cluster's objects only what the scheduler and the autoscaler go by.
package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
)

// maxObjects is over three times the pods that Kubernetes supports.
const maxObjects = 500_000

// Ref names an object.
type Ref struct{ Kind, Namespace, Name string }

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// Compare orders by namespace, name and kind.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name), cmp.Compare(r.Kind, other.Kind))
}

// Set holds objects of one sort. An object that is added twice counts once.
type Set[T any] map[Ref]T

// Sorted returns the objects in the order of their names.
func (s Set[T]) Sorted() []T {
	values := make([]T, 0, len(s))
	for _, ref := range slices.SortedFunc(maps.Keys(s), Ref.Compare) {
		values = append(values, s[ref])
	}
	return values
}

// Snapshot is a cluster at one time.
type Snapshot struct {
	Nodes           Set[*corev1.Node]
	Pods            Set[*Pod]
	Controllers     Set[*Controller]
	Budgets         Set[*policyv1.PodDisruptionBudget]
	HPAs            Set[*autoscalingv2.HorizontalPodAutoscaler]
	PriorityClasses Set[*schedulingv1.PriorityClass]
	Namespaces      Set[*corev1.Namespace]
	ConfigMaps      Set[*corev1.ConfigMap]
	MachineGroups   Set[*MachineGroup]
	CronJobs        Set[Ref]
	Autoscalers     Set[*Autoscaler]
	// OtherKinds counts the objects that were passed over.
	OtherKinds map[string]int

	templates map[TemplateID]*Template
	added     int
}

// New returns an empty Snapshot.
func New() *Snapshot {
	return &Snapshot{OtherKinds: map[string]int{}, templates: map[TemplateID]*Template{}}
}

// Add takes what Reduce has made of an object.
func (s *Snapshot) Add(entry Entry) error {
	if s.added++; s.added > maxObjects {
		return fmt.Errorf("there are more objects than the limit of %d", maxObjects)
	}
	if entry.Autoscaler != nil {
		put(&s.Autoscalers, entry.Ref, entry.Autoscaler)
	}
	switch value := entry.Value.(type) {
	case *corev1.Node:
		put(&s.Nodes, entry.Ref, value)
	case *Pod:
		value.Template = s.shared(value.Template)
		put(&s.Pods, entry.Ref, value)
	case *Controller:
		value.Template = s.shared(value.Template)
		put(&s.Controllers, entry.Ref, value)
	case *policyv1.PodDisruptionBudget:
		put(&s.Budgets, entry.Ref, value)
	case *autoscalingv2.HorizontalPodAutoscaler:
		put(&s.HPAs, entry.Ref, value)
	case *schedulingv1.PriorityClass:
		put(&s.PriorityClasses, entry.Ref, value)
	case *corev1.Namespace:
		put(&s.Namespaces, entry.Ref, value)
	case *corev1.ConfigMap:
		put(&s.ConfigMaps, entry.Ref, value)
	case *MachineGroup:
		put(&s.MachineGroups, entry.Ref, value)
	case cronJob:
		put(&s.CronJobs, entry.Ref, entry.Ref)
	case otherKind:
		s.OtherKinds[entry.Kind]++
	}
	return nil
}

func put[T any](set *Set[T], ref Ref, value T) {
	if *set == nil {
		*set = Set[T]{}
	}
	(*set)[ref] = value
}

// shared keeps one copy for all the pods that are alike.
func (s *Snapshot) shared(template *Template) *Template {
	if s.templates[template.ID] == nil {
		s.templates[template.ID] = template
	}
	return s.templates[template.ID]
}
