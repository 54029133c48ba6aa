package endpoints

import (
	"fmt"

	"gopkg.in/yaml.v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"multipass-autoscaler/internal/base/config"
)

const (
	// sidecarHost is the node's loopback, as the autoscaler's pod is on the host's network.
	sidecarHost = "127.0.0.1"
	// sidecarPort is clear of the autoscaler's 8085 and the provider's 8086.
	sidecarPort = 8087
)

// Sidecar returns the container that runs the loop in the autoscaler's pod, and all that the pod must be allowed for it.
//
// It has no readiness probe, so that trouble with Calico does not hold up the autoscaler's rollout.
func Sidecar(settings config.Endpoints) (corev1.Container, []rbacv1.PolicyRule) {
	container := corev1.Container{
		Name:            "endpoints",
		Image:           settings.Image,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Args:            sidecarArgs(settings),
		LivenessProbe: &corev1.Probe{
			HTTPGet:          &corev1.HTTPGetAction{Host: sidecarHost, Path: livePath, Port: intstr.FromInt32(sidecarPort)},
			TimeoutSeconds:   5,
			FailureThreshold: 6,
		},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("10m"),
			corev1.ResourceMemory: resource.MustParse("48Mi"),
		}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	return container, []rbacv1.PolicyRule{
		{APIGroups: []string{corev1.GroupName}, Resources: []string{"nodes"}, Verbs: []string{"list", "watch"}},
		{
			APIGroups: []string{supportedGroup, storageGroup},
			Resources: []string{endpointResource},
			Verbs:     []string{"list", "watch", "create", "update", "delete"},
		},
	}
}

// sidecarArgs carries the settings on the command line, so that a change of them restarts the pod.
func sidecarArgs(settings config.Endpoints) []string {
	args := []string{"endpoints", fmt.Sprintf("--listen=%s:%d", sidecarHost, sidecarPort), "--resync=" + settings.Resync.String()}
	if settings.Preset != "" {
		args = append(args, "--preset="+settings.Preset)
	}
	if len(settings.Rules) > 0 {
		rules, _ := yaml.Marshal(settings.Rules) // text, lists and maps cannot fail
		args = append(args, "--rules="+string(rules))
	}
	return args
}
