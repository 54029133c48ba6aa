package nodes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"multipass-autoscaler/provider"
)

func (c *Cluster) startRecording() {
	c.broadcaster = record.NewBroadcaster()
	c.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: c.Client.CoreV1().Events("")})
	c.recorder = c.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "multipass-autoscaler"})
}

// Record writes a Kubernetes Event in the background.
func (c *Cluster) Record(event provider.Event) {
	// As with a kubelet's events, the name serves as UID, and kubectl describe finds them by it.
	subject := &corev1.ObjectReference{Kind: "Node", Name: event.Name, UID: types.UID(event.Name)}
	if event.Name == "" {
		subject = &corev1.ObjectReference{Kind: "NodeGroup", Name: event.Group}
	}
	severity := corev1.EventTypeNormal
	if event.Warning {
		severity = corev1.EventTypeWarning
	}
	c.recorder.Event(subject, severity, event.Reason, event.Message)
}

// Close stops recording Events.
func (c *Cluster) Close() { c.broadcaster.Shutdown() }
