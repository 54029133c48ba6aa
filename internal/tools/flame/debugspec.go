package flame

import (
	"cmp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	// DefaultImage needs only a shell and its tools, because py-spy is copied into it.
	DefaultImage = "docker.io/library/busybox:1.37"
	// lifetimeMargin allows for the start of the pod, and for a user who takes a while to choose.
	lifetimeMargin = 10 * time.Minute
)

func debugPodSpec(o Options, target target) *corev1.Pod {
	lifetime := int64((o.Sampling.duration() + lifetimeMargin).Seconds())
	pod := &corev1.Pod{
		// Named here, not by the server, so that it can be removed even if the reply is lost.
		Name:      "flame-" + rand.String(10),
		Namespace: cmp.Or(o.DebugNamespace, target.pod.Namespace),
		Labels:    map[string]string{"app.kubernetes.io/name": "multipass-autoscaler-flame", "sidecar.istio.io/inject": "false"},
		Annotations: map[string]string{
			"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
			"karpenter.sh/do-not-disrupt":                    "true",
			"linkerd.io/inject":                              "disabled",
		},
		Spec: corev1.PodSpec{
			NodeName:                      target.pod.Spec.NodeName,
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			HostPID:                       true,
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         &lifetime,
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			Volumes:                       []corev1.Volume{{Name: "tmp", EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			Containers: []corev1.Container{{
				Name:            debugContainer,
				Image:           cmp.Or(o.Image, DefaultImage),
				Command:         []string{"sleep", strconv.FormatInt(lifetime, 10)},
				VolumeMounts:    []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
				SecurityContext: leastPrivilege(),
			}},
		},
	}
	if pod.Namespace == target.pod.Namespace {
		pod.Spec.ImagePullSecrets = target.pod.Spec.ImagePullSecrets
		// What a killed command leaves goes with the target at the latest.
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: target.pod.Name, UID: target.pod.UID}}
	}
	return pod
}

// leastPrivilege lets py-spy read another user's memory, and the interpreter's file whatever its mode.
func leastPrivilege() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsUser:                new(int64(0)),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"SYS_PTRACE", "DAC_READ_SEARCH"}},
		// The runtime's default profile allows tracing only within itself, and from Linux 6.17 not even that through exec.
		AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
	}
}
