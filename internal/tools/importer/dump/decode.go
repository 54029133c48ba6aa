package dump

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

var errNotAnObject = errors.New("expected a Kubernetes object, with an apiVersion and a kind; make the dump with kubectl get -o yaml or -o json")

// header is what a list and an object both have.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []jsontext.Value `json:"items"`
}

func (h header) isList() bool { return strings.HasSuffix(h.Kind, "List") }

// lenient lets through text that a Windows code page has garbled, as none that matters is outside ASCII.
var lenient = jsontext.AllowInvalidUTF8(true)

var decodeOptions = json.JoinOptions(lenient, json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, into *resource.Quantity) (err error) {
	*into, err = config.ParseQuantity(strings.Trim(string(text), `"`))
	return err
})))

// decode takes an object as JSON. One that has no kind gets it from the list that it is in, such as a PodList.
func decode(data []byte, list header) ([]snapshot.Entry, error) {
	h, err := readHeader(data)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, explain(err)
	} else if err != nil {
		return nil, errNotAnObject
	}
	if h.Kind == "" {
		h.APIVersion, h.Kind = cmp.Or(h.APIVersion, list.APIVersion), strings.TrimSuffix(list.Kind, "List")
	}
	if h.APIVersion == "" || h.Kind == "" {
		return nil, errNotAnObject
	}
	if h.isList() {
		return decodeList(h)
	}
	object := newObject(h)
	if object == nil {
		return []snapshot.Entry{snapshot.Other(h.Kind)}, nil
	}
	if err := json.Unmarshal(data, object, decodeOptions); err != nil {
		return nil, fmt.Errorf("%s: %w", h.Kind, explain(err))
	}
	entry, err := snapshot.Reduce(h.Kind, object)
	if err != nil {
		return nil, fmt.Errorf("%s %.100q: %w", h.Kind, object.GetName(), err)
	}
	return []snapshot.Entry{entry}, nil
}

// readHeader reads no further than the metadata if it need not.
func readHeader(data []byte) (h header, err error) {
	if start, _, found := bytes.Cut(data, []byte(`,"metadata":`)); found {
		if json.Unmarshal(slices.Concat(start, []byte("}")), &h, lenient) == nil && h.APIVersion != "" && h.Kind != "" && !h.isList() {
			return h, nil
		}
	}
	err = json.Unmarshal(data, &h, lenient)
	return h, err
}

func decodeList(list header) (entries []snapshot.Entry, err error) {
	if list.Metadata.Continue != "" {
		return nil, errOnePage
	}
	for i, data := range list.Items {
		found, err := decode(data, list)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

// checkListEnd takes what is left of a list without its items. kubectl prints the kind after them.
func checkListEnd(data []byte) error {
	var list header
	if json.Unmarshal(data, &list, lenient) != nil || !list.isList() {
		return errCutShort
	}
	_, err := decodeList(list)
	return err
}

// explain names the field, but not its value.
func explain(err error) error {
	if wrong, is := errors.AsType[*json.SemanticError](err); is {
		if wrong.GoType != nil && strings.HasSuffix(wrong.GoType.String(), "Quantity") {
			return fmt.Errorf("%.200s: %w", wrong.JSONPointer, wrong.Err)
		}
		return fmt.Errorf("%.200s has a value of the wrong type; text that looks like a number needs quotes, and a number has none", wrong.JSONPointer)
	}
	if repeated, is := errors.AsType[*jsontext.SyntacticError](err); is && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%.200s is set twice", repeated.JSONPointer)
	}
	return errNotAnObject
}

func newObject(h header) metav1.Object {
	if h.APIVersion == "autoscaling/v1" && h.Kind == "HorizontalPodAutoscaler" {
		return &autoscalingv1.HorizontalPodAutoscaler{}
	}
	group := h.APIVersion[:strings.IndexByte(h.APIVersion, '/')+1]
	if create := kinds[group+h.Kind]; create != nil {
		return create()
	}
	return nil
}

var kinds = map[string]func() metav1.Object{
	"Node":                                func() metav1.Object { return &corev1.Node{} },
	"Pod":                                 func() metav1.Object { return &corev1.Pod{} },
	"Namespace":                           func() metav1.Object { return &corev1.Namespace{} },
	"ConfigMap":                           func() metav1.Object { return &corev1.ConfigMap{} },
	"ReplicationController":               func() metav1.Object { return &corev1.ReplicationController{} },
	"apps/Deployment":                     func() metav1.Object { return &appsv1.Deployment{} },
	"apps/StatefulSet":                    func() metav1.Object { return &appsv1.StatefulSet{} },
	"apps/DaemonSet":                      func() metav1.Object { return &appsv1.DaemonSet{} },
	"apps/ReplicaSet":                     func() metav1.Object { return &appsv1.ReplicaSet{} },
	"batch/Job":                           func() metav1.Object { return &batchv1.Job{} },
	"batch/CronJob":                       func() metav1.Object { return &batchv1.CronJob{} },
	"policy/PodDisruptionBudget":          func() metav1.Object { return &policyv1.PodDisruptionBudget{} },
	"autoscaling/HorizontalPodAutoscaler": func() metav1.Object { return &autoscalingv2.HorizontalPodAutoscaler{} },
	"scheduling.k8s.io/PriorityClass":     func() metav1.Object { return &schedulingv1.PriorityClass{} },
	"cluster.x-k8s.io/MachineDeployment":  func() metav1.Object { return &metav1.PartialObjectMetadata{} },
	"cluster.x-k8s.io/MachinePool":        func() metav1.Object { return &metav1.PartialObjectMetadata{} },
}
