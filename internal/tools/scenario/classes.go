package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"multipass-autoscaler/internal/tools/fakenode"
)

// classLabel is how steps find the objects of a class.
const classLabel = "np.class"

// classes holds the kinds of node and pod that steps can create, by their names in lower case.
type classes struct {
	nodes map[string]nodeClass
	pods  map[string]podClass
}

type nodeClass struct {
	Name string `json:"name"`
	// Count is for Hold. A step gives its own.
	Count     int               `json:"count"`
	Labels    map[string]string `json:"labels"`
	Resources struct {
		Capacity    corev1.ResourceList `json:"capacity"`
		Allocatable corev1.ResourceList `json:"allocatable"`
	} `json:"resources"`
}

type podClass struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	Spec   corev1.PodSpec    `json:"spec"`
}

// load returns the document of the first file.
func (c *classes) load(paths ...string) (first *yaml.Node, err error) {
	c.nodes, c.pods = map[string]nodeClass{}, map[string]podClass{}
	for i, path := range paths {
		if path == "" && i > 0 || slices.Contains(paths[:i], path) {
			continue
		}
		document, err := readDocument(path)
		if err != nil {
			return nil, err
		}
		first = cmp.Or(first, document)
		if err := errors.Join(forEachClass(path, document, "nodeClasses", c.addNodeClass), forEachClass(path, document, "podClasses", c.addPodClass)); err != nil {
			return nil, err
		}
	}
	return first, nil
}

func (c *classes) addNodeClass(class nodeClass) error {
	if class.Count < 0 || class.Count > maxCount {
		return fmt.Errorf("class %q: expected a count from 0 to %d", class.Name, maxCount)
	}
	return addClass(c.nodes, class.Name, class.Labels, class)
}

func (c *classes) addPodClass(class podClass) error {
	if len(class.Spec.Containers) == 0 {
		return fmt.Errorf("class %q: expected a spec with at least one container", class.Name)
	}
	if _, err := fakenode.ReadScript(class.Labels); err != nil {
		return fmt.Errorf("class %q: %w", class.Name, err)
	}
	return addClass(c.pods, class.Name, class.Labels, class)
}

func addClass[Class any](known map[string]Class, name string, labels map[string]string, class Class) error {
	key := strings.ToLower(name)
	if _, taken := known[key]; taken {
		return fmt.Errorf("class %q is declared twice; names that differ only in case are the same", name)
	}
	if len(validation.IsDNS1123Subdomain(key)) > 0 {
		return fmt.Errorf("class %q: expected a name of letters, digits, dashes and dots", name)
	}
	if err := metavalidation.ValidateLabels(labels, field.NewPath("labels")).ToAggregate(); err != nil {
		return fmt.Errorf("class %q: %w", name, err)
	}
	known[key] = class
	return nil
}

func requireClass[Class any](known map[string]Class, name, kind string) error {
	if _, found := known[name]; found {
		return nil
	}
	if len(known) == 0 {
		return fmt.Errorf("no %s class is declared: pass --%[1]ss FILE, or add %[1]sClasses to the scenario", kind)
	}
	return fmt.Errorf("expected one of the %s classes %s", kind, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
}

func (c nodeClass) node(index int) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: classMeta(c.Name, index, c.Labels),
		Status:     corev1.NodeStatus{Capacity: overDefaults(c.Resources.Capacity), Allocatable: overDefaults(c.Resources.Capacity, c.Resources.Allocatable)},
	}
	node.Labels[classLabel], node.Labels[corev1.LabelHostname] = c.Name, node.Name
	return node
}

func (c podClass) pod(index int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: classMeta(c.Name, index, c.Labels), Spec: *c.Spec.DeepCopy()}
}

func classMeta(class string, index int, labels map[string]string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", strings.ToLower(class), index), Labels: map[string]string{classLabel: class}}
	maps.Copy(meta.Labels, labels)
	return meta
}

func overDefaults(layers ...corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{
		corev1.ResourcePods:    resource.MustParse("110"),
		corev1.ResourceCPU:     resource.MustParse("16"),
		corev1.ResourceMemory:  resource.MustParse("128Gi"),
		corev1.ResourceStorage: resource.MustParse("2Ti"),
	}
	for _, resources := range layers {
		maps.Copy(all, resources.DeepCopy())
	}
	return all
}
