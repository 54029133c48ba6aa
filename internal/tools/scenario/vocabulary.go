package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/proto/adminpb"
)

// vocabulary holds the classes and zones that something declares or carries, in lower case.
type vocabulary map[term]bool

type term struct{ kind, name string }

const zoneKind = "zone"

func (v vocabulary) learn(kind string, labels map[string]string) {
	v[term{kind, strings.ToLower(labels[classLabel])}] = true
	if kind == nodeKind {
		v[term{zoneKind, strings.ToLower(labels[corev1.LabelTopologyZone])}] = true
	}
}

// learnFrom takes the labels from anywhere in an object, as it cannot know which of them a controller gives to pods.
func (v vocabulary) learnFrom(object any, isNode bool) {
	kind := podKind
	if isNode {
		kind = nodeKind
	}
	eachLabels(object, func(labels map[string]string) { v.learn(kind, labels) })
}

// declared leaves out the pods that go into other namespaces, as no assert counts those.
func (r *runner) declared(status *adminpb.StatusResponse) vocabulary {
	v := vocabulary{}
	for _, class := range r.scenario.classes.pods {
		v.learn(podKind, class.pod(0).Labels)
	}
	for _, class := range r.scenario.classes.nodes {
		v.learn(nodeKind, class.node(0).Labels)
	}
	for _, objects := range r.scenario.manifests {
		for _, object := range objects {
			if r.placed(object).GetNamespace() == r.Namespace {
				v.learnFrom(object.Object, object.GetKind() == "Node")
			}
		}
	}
	for _, step := range r.scenario.steps {
		if p, patches := step.action.(patchObject); patches && cmp.Or(p.namespace, r.Namespace) == r.Namespace {
			v.learnFrom(p.content(), slices.Contains([]string{"no", "node", "nodes"}, p.kind))
		}
	}
	for _, group := range status.GetGroups() {
		v[term{nodeKind, group.GetName()}] = true
		v.learn(nodeKind, group.GetLabels())
	}
	return v
}

func (r *runner) learnFromCluster(ctx context.Context, known vocabulary) error {
	for kind, namespace := range map[string]string{podKind: r.Namespace, nodeKind: ""} {
		list, err := r.metadata.Resource(corev1.SchemeGroupVersion.WithResource(kind+"s")).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			known.learn(kind, object.Labels)
		}
	}
	for kind, group := range map[string]string{"Deployment": "apps", "StatefulSet": "apps", "DaemonSet": "apps", "ReplicaSet": "apps", "Job": "batch", "CronJob": "batch"} {
		resource, err := r.objects.ResourceNow(objectRef{APIVersion: schema.GroupVersion{Group: group, Version: "v1"}.String(), Kind: kind, Namespace: r.Namespace}.stub())
		if err != nil {
			return err
		}
		list, err := resource.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, workload := range list.Items {
			known.learnFrom(workload.Object["spec"], false)
		}
	}
	return nil
}

// check refuses a mistyped name in an assert that finding nothing would satisfy. Any other assert fails by itself, and so
// vouches for its names.
func (v vocabulary) check(a action) error {
	assert, counts := a.(counting)
	if !counts {
		return nil
	}
	selected, wanted := assert.counted()
	for _, named := range []term{{selected.kind, selected.class}, {zoneKind, selected.zone}} {
		if v[named] = v[named] || named.name == "" || wanted.least > 0; v[named] {
			continue
		}
		var names []string
		for known, is := range v {
			if is && known.kind == named.kind && known.name != "" {
				names = append(names, known.name)
			}
		}
		slices.Sort(names)
		what := named.kind + " class"
		if named.kind == zoneKind {
			what = zoneKind
		}
		return fmt.Errorf("nothing declares or carries the %s %.70q here;%s the step would pass whatever happens", what, named.name, config.DidYouMean(named.name, names))
	}
	return nil
}

// eachLabels calls visit with every mapping under a key named labels.
func eachLabels(value any, visit func(map[string]string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachLabels(item, visit)
		}
	case map[string]any:
		if written, has := value["labels"].(map[string]any); has {
			labels := map[string]string{}
			for key, text := range written {
				labels[key] = fmt.Sprint(text)
			}
			visit(labels)
		}
		for _, child := range value {
			eachLabels(child, visit)
		}
	}
}
