package importer

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const builtInClassPrefix = "system-"

// builder makes the objects of the manifests.
type builder struct {
	*plan
	used    usedLabels
	classes map[string]*schedulingv1.PriorityClass
}

// newBuilder makes up a priority class that was not found from what its pods say of it.
func newBuilder(p *plan) *builder {
	b := &builder{plan: p, used: p.usedLabels(), classes: map[string]*schedulingv1.PriorityClass{}}
	for _, w := range p.allWorkloads() {
		if spec := &w.Template.Spec; spec.PriorityClassName != "" && spec.Priority != nil {
			b.classes[spec.PriorityClassName] = &schedulingv1.PriorityClass{Name: spec.PriorityClassName, Value: *spec.Priority, PreemptionPolicy: spec.PreemptionPolicy}
		}
	}
	for _, class := range p.found.PriorityClasses {
		b.classes[class.Name] = class
	}
	maps.DeleteFunc(b.classes, func(name string, _ *schedulingv1.PriorityClass) bool {
		return strings.HasPrefix(name, builtInClassPrefix)
	})
	return b
}

// clusterObjects are those that must be there before the workloads.
func (b *builder) clusterObjects() []runtime.Object {
	objects := b.namespaces()
	for _, name := range slices.Sorted(maps.Keys(b.classes)) {
		objects = append(objects, b.classes[name])
	}
	if priorities := b.priorityConfigMap(); priorities != nil {
		objects = append(objects, priorities)
	}
	for _, budget := range b.found.Budgets.Sorted() {
		objects = append(objects, budget)
	}
	return append(objects, b.objects(filter(b.workloads, func(w *workload) bool { return w.Kind == snapshot.KindDaemonSet }))...)
}

func (b *builder) namespaces() (objects []runtime.Object) {
	names := sets.New[string]()
	for _, w := range b.allWorkloads() {
		names.Insert(w.Namespace)
	}
	for ref := range b.found.Budgets {
		names.Insert(ref.Namespace)
	}
	for _, name := range sets.List(names) {
		namespace := &corev1.Namespace{Name: name}
		if original := b.found.Namespaces[snapshot.Ref{Kind: "Namespace", Name: name}]; original != nil {
			namespace.Labels = snapshot.Only(original.Labels, b.used.ofNamespaces.Has)
		} else if b.used.ofNamespaces.Len() > 0 {
			b.lost.add("The labels of Namespaces that were not found, although pods select on such labels", name)
		}
		if builtIn := name == metav1.NamespaceDefault || name == metav1.NamespaceSystem; !builtIn || namespace.Labels != nil {
			objects = append(objects, namespace)
		}
	}
	return objects
}

func (b *builder) objects(workloads []*workload) (objects []runtime.Object) {
	for _, w := range workloads {
		objects = append(objects, b.object(w))
	}
	return objects
}

func (b *builder) object(w *workload) runtime.Object {
	meta, template := metav1.ObjectMeta{Name: w.Name, Namespace: w.Namespace}, b.template(w)
	switch w.Kind {
	case snapshot.KindDeployment:
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &w.Replicas, Selector: w.Selector, Template: template}}
	case snapshot.KindStatefulSet:
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: &w.Replicas, Selector: w.Selector, Template: template, PodManagementPolicy: w.PodManagement,
		}}
	case snapshot.KindDaemonSet:
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: w.Selector, Template: template}}
	case snapshot.KindReplicaSet:
		return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: &w.Replicas, Selector: w.Selector, Template: template}}
	case snapshot.KindReplicationController:
		return &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{
			Replicas: &w.Replicas, Selector: w.Selector.MatchLabels, Template: &template,
		}}
	case snapshot.KindJob:
		maps.DeleteFunc(template.Labels, func(key, _ string) bool { return isSetByController(key) })
		template.Labels, template.Spec.RestartPolicy = labels.Merge(template.Labels, w.script), corev1.RestartPolicyNever
		return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
			Parallelism: &w.Replicas, Completions: w.Job.Completions, BackoffLimit: w.Job.BackoffLimit, Template: template,
		}}
	default:
		meta.Labels, meta.Annotations = template.Labels, template.Annotations
		return &corev1.Pod{ObjectMeta: meta, Spec: template.Spec}
	}
}

func (b *builder) template(w *workload) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{Labels: snapshot.Only(w.Labels, b.used.ofPods.Has), Annotations: w.Template.Annotations, Spec: w.Template.Spec}
	// Admission fills these in from the class, and refuses a pod that says otherwise.
	template.Spec.Priority, template.Spec.PreemptionPolicy = nil, nil
	if class := template.Spec.PriorityClassName; class != "" && b.classes[class] == nil && !strings.HasPrefix(class, builtInClassPrefix) {
		b.lost.add("Priority classes that were not found; their pods get the default priority", class)
		template.Spec.PriorityClassName = ""
	}
	return template
}
