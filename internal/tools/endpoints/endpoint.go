package endpoints

import (
	"encoding/json"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// ownerAnnotation holds the name of the endpoint that it stands on, so that a user's copy under another name is not ours.
	// It is no label, so that an endpoint whose labels were replaced is still ours to repair.
	ownerAnnotation = "multipass-autoscaler.io/manages"
	// packedAnnotation is where Calico's API server stores the labels and annotations that were written through it.
	packedAnnotation = "projectcalico.org/metadata"
)

// hostEndpoint is Calico's HostEndpoint, which is the same in both of its APIs.
type hostEndpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec `json:"spec"`
}

type spec struct {
	Node          string   `json:"node"`
	InterfaceName string   `json:"interfaceName,omitempty"`
	ExpectedIPs   []string `json:"expectedIPs,omitempty"`
	Profiles      []string `json:"profiles,omitempty"`
	// Ports are never set by a rule. They are read so that an edit shows.
	Ports []any `json:"ports,omitempty"`
}

// content is the part of an endpoint that a rule decides.
type content struct {
	Labels map[string]string
	Spec   spec
}

func (c content) equal(other content) bool { return equality.Semantic.DeepEqual(c, other) }

// locatable is false for an endpoint by address while its node reports none. Calico refuses such an endpoint.
func (c content) locatable() bool { return c.Spec.InterfaceName != "" || len(c.Spec.ExpectedIPs) > 0 }

func (e *hostEndpoint) content() content { return content{Labels: e.Labels, Spec: e.Spec} }

func (e *hostEndpoint) ours() bool { return e.Annotations[ownerAnnotation] == e.Name }

// with returns a copy of the endpoint that is ours and has the given content.
func (e hostEndpoint) with(c content) *hostEndpoint {
	e.Labels, e.Spec = c.Labels, c.Spec
	e.Annotations = labels.Merge(e.Annotations, labels.Set{ownerAnnotation: e.Name})
	return &e
}

// decodeEndpoint gives the same result for an endpoint whichever API it was written and read through.
func decodeEndpoint(object *unstructured.Unstructured) (*hostEndpoint, error) {
	var e hostEndpoint
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &e); err != nil {
		return nil, fmt.Errorf("read host endpoint %s: %w", object.GetName(), err)
	}
	var packed metav1.ObjectMeta
	if json.Unmarshal([]byte(e.Annotations[packedAnnotation]), &packed) == nil {
		delete(e.Annotations, packedAnnotation)
		maps.Copy(e.Annotations, packed.Annotations)
		e.Labels = labels.Merge(e.Labels, packed.Labels)
	}
	return &e, nil
}
