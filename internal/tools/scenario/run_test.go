package scenario

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/logging"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/internal/tools/scenario/report"
	"multipass-autoscaler/test/must"
)

var plane = sandboxtest.Shared{Controllers: true}

func TestMain(m *testing.M) {
	logging.Setup()
	defer plane.Stop()
	m.Run()
}

// stage is a namespace that exists before any scenario runs in it.
type stage struct {
	t         *testing.T
	client    kubernetes.Interface
	target    *Target
	namespace string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	cluster := plane.Get(t)
	target, err := newTarget(cluster.Config)
	must.Succeed(t, err)
	s := &stage{t, cluster.Client, target, strings.ToLower(rand.Text())}
	script, err := loadFiles(t, "steps: [wait 0s]")
	must.Succeed(t, err)
	_, err = s.client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{Name: s.namespace}, metav1.CreateOptions{})
	must.Succeed(t, err)
	_, err = script.Run(t.Context(), target, Options{Namespace: s.namespace, Progress: io.Discard}) // It waits for the ServiceAccount.
	must.Succeed(t, err)
	return s
}

func (s *stage) run(ctx context.Context, progress io.Writer, steps ...string) (*report.Result, error) {
	s.t.Helper()
	script, err := loadFiles(s.t, "steps:\n- "+strings.Join(steps, "\n- "))
	must.Succeed(s.t, err)
	return script.Run(ctx, s.target, Options{Namespace: s.namespace, Progress: progress, Timeline: true})
}

func (s *stage) pass(steps ...string) *report.Result {
	s.t.Helper()
	result, err := s.run(s.t.Context(), io.Discard, steps...)
	must.Succeed(s.t, err)
	return result
}

func (s *stage) fail(want string, steps ...string) *report.Result {
	s.t.Helper()
	result, err := s.run(s.t.Context(), io.Discard, steps...)
	if err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("got %v, want %q", err, want)
	}
	return result
}

// remains checks for the pods in the namespace, and that there is no guard and no node at all.
func (s *stage) remains(want ...string) {
	s.t.Helper()
	var got []string
	pods, err := s.client.CoreV1().Pods(metav1.NamespaceAll).List(s.t.Context(), metav1.ListOptions{})
	must.Succeed(s.t, err)
	for _, pod := range pods.Items {
		if pod.Namespace == s.namespace || pod.Namespace == metav1.NamespaceSystem {
			got = append(got, fmt.Sprintf("%s %s", pod.Name, pod.Status.Phase))
		}
	}
	nodes, err := s.client.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	must.Succeed(s.t, err)
	for _, node := range nodes.Items {
		got = append(got, "node "+node.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("what remains: %s", diff)
	}
}

func usersPod(name, class string, tolerations ...corev1.Toleration) *corev1.Pod {
	return &corev1.Pod{
		Name: name, Labels: map[string]string{classLabel: class, "np.runDuration": "1h"},
		Spec: corev1.PodSpec{Tolerations: tolerations, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

func (s *stage) createPod(pod *corev1.Pod) {
	s.t.Helper()
	_, err := s.client.CoreV1().Pods(s.namespace).Create(s.t.Context(), pod, metav1.CreateOptions{})
	must.Succeed(s.t, err)
}

func TestPodsAndNodes(t *testing.T) {
	s := newStage(t)
	result := s.pass(
		"create 1 big node",
		"create 2 web pods",
		"create 2 web pods",
		"assert 3 web pods are Running within 2m",
		"assert 1 web pod is Pending",
		"change 1 web pod from Running to Failed",
		"assert 1 pod is Failed",
		"assert 0 pods are Pending within 2m",
		"delete 4 web pods",
		"assert 0 pods within 2m",

		"create 1 brief pod",
		"assert 1 brief pod is Succeeded within 2m",
		"change 1 brief pod from Succeeded to Running",
		"assert 1 brief pod is Succeeded within 2m",

		"create 2 plain nodes",
		"delete 1 plain node",
		"assert at least 1 plain node is Ready",
		"assert at most 2 nodes for 100ms",
	)
	s.remains()
	if nodes := result.Timeline.Nodes; nodes[len(nodes)-1].Count != 2 || len(result.Timeline.Running) < 3 {
		t.Errorf("the timeline is %+v", result.Timeline)
	}
}

func TestManifests(t *testing.T) {
	s := newStage(t)
	s.pass(
		"create 1 plain node",
		"create 2 instances of Job.yaml",
		"assert 2 work pods are Succeeded within 2m",
		"delete 1 instance of Job.yaml",
		"assert 1 work pod within 2m",
		"create 1 instance of widget.yaml",
		"assert api v1 widget EXAMPLE.org within 2m",
		"assert api v1 ConfigMap",
	)
	s.remains()
	if _, err := s.client.CoreV1().ConfigMaps(s.namespace).Get(t.Context(), "settings-1", metav1.GetOptions{}); err == nil {
		t.Error("the second copy's ConfigMap remains")
	}
	s.fail("found only these kinds in batch/v1: CronJob, Job", "assert api v1 Task batch")
}

func TestFailedAssertExplainsItself(t *testing.T) {
	s := newStage(t)
	// The scheduler's event may come after the assert has given up.
	sandboxtest.Eventually(t, func() error {
		result := s.fail(`s.yaml:3: "assert 1 web pod is Running within 500ms": found 1 Pending (web-0)`,
			"create 1 web pod", "assert 1 web pod is Running within 500ms", "wait 1h")
		if failure := result.Steps[1].Failure; !strings.Contains(failure, "pod/web-0 FailedScheduling") {
			return errors.New(failure)
		}
		if result.Passed || result.Steps[2].Outcome != report.Skipped {
			t.Errorf("the result is %+v", result)
		}
		return nil
	})
	// On a busy machine, the pod may have ended before the assert first looks.
	sandboxtest.Eventually(t, func() error {
		result := s.fail("found 1 Succeeded (brief-0)", "create 1 plain node", "create 1 brief pod", "assert 0 pods are Succeeded for 2m")
		if failure := result.Steps[2].Failure; !strings.HasPrefix(failure, "held for only") {
			return errors.New(failure)
		}
		return nil
	})
	s.remains()
}

func TestWhatIsNotTheScenariosIsLeftAlone(t *testing.T) {
	s := newStage(t)
	s.createPod(usersPod("bystander", "web"))
	s.createPod(usersPod("brief-1", "brief"))
	settings := &corev1.ConfigMap{Name: "settings"}
	_, err := s.client.CoreV1().ConfigMaps(s.namespace).Create(t.Context(), settings, metav1.CreateOptions{})
	must.Succeed(t, err)

	s.fail("found only 1 that this scenario created", "create 1 plain node", "create 1 web pod", "assert 1 pod is Running within 2m", "delete 2 web pods")
	s.fail("found only 0 that this scenario created", "change 1 web pod from Pending to Failed")
	s.fail(`"brief-1" already exists`, "create 3 brief pods")
	s.remains("brief-1 Pending", "bystander Pending")

	s.fail(`"settings" already exists`, "create 1 instance of Job.yaml")
	if _, err := s.client.BatchV1().Jobs(s.namespace).Get(t.Context(), "work", metav1.GetOptions{}); err == nil {
		t.Error("the Job of a manifest that failed halfway remains")
	}
	pod, err := s.client.CoreV1().Pods(s.namespace).Get(t.Context(), "bystander", metav1.GetOptions{})
	if err != nil || pod.Spec.NodeName != "" {
		t.Errorf("a fake node captured the bystander: %q, %v", pod.Spec.NodeName, err)
	}
	_, err = s.client.CoreV1().ConfigMaps(s.namespace).Get(t.Context(), "settings", metav1.GetOptions{})
	must.Succeed(t, err)
}

func TestAUsersDeploymentGetsItsSizeBack(t *testing.T) {
	s := newStage(t)
	labels := map[string]string{classLabel: "app"}
	deployments := s.client.AppsV1().Deployments(s.namespace)
	_, err := deployments.Create(t.Context(), &appsv1.Deployment{Name: "app", Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}},
	}}, metav1.CreateOptions{})
	must.Succeed(t, err)

	s.pass("scale deployment app to 1", "scale deployment app to 2", "assert 2 app pods within 2m", "assert deployment app has 2 replicas", "assert deployment app has 0 ready replicas")

	if scale, err := deployments.GetScale(t.Context(), "app", metav1.GetOptions{}); err != nil || scale.Spec.Replicas != 0 {
		t.Errorf("got %v, %v", scale.Spec, err)
	}
}

func TestWhatIsMistypedDoesNotPass(t *testing.T) {
	s := newStage(t)
	s.fail(`the pod class "wbe" here; did you mean "web"`, "assert 0 wbe pods are Pending")
	s.fail(`the node class "bug"`, "assert at most 1 bug node")
	s.fail(`the pod class "wurk"`, "create 1 instance of Job.yaml", "assert at most 1 wurk eviction")
	s.fail(`unknown field "spec.template.spec.containers[0].resources.request"`, "create 1 instance of cases/manifest-unknown-field.yaml")
	s.fail(`.request: field not declared`, "apply cases/manifest-unknown-field.yaml")
	s.createPod(usersPod("mine", "mine"))
	s.pass("assert 0 mine pods are Running")
}

func TestThePodsOfADeletedNodeDoNotCount(t *testing.T) {
	newStage(t).fail("found 1 on a dead node (web-0)",
		"create 1 plain node", "create 1 web pod", "assert 1 web pod is Ready within 2m", "delete 1 plain node", "assert 0 pods", "assert 0 pods are Running", "assert 0 pods are Pending")
}

func TestApplyAndPatchAreTakenBack(t *testing.T) {
	s := newStage(t)
	system := s.client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	users := &corev1.ConfigMap{Name: "users", Data: map[string]string{"kept": "1", "changed": "1"}}
	_, err := system.Create(t.Context(), users, metav1.CreateOptions{})
	must.Succeed(t, err)
	file := filepath.Join(t.TempDir(), "system.yaml")
	must.Succeed(t, os.WriteFile(file, []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: users, namespace: kube-system}, data: {changed: "2", added: "2"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: kube-system}}`), 0o600))
	dataOf := func(name string) map[string]string {
		found, _ := system.Get(t.Context(), name, metav1.GetOptions{})
		return found.Data
	}
	midway := cancelAt{"wait 0s", func() {
		if got := fmt.Sprint(dataOf("users"), dataOf("new")); got != "map[added:2 changed:2] map[a:b]" {
			t.Errorf("during the run, they have %s", got)
		}
	}}

	_, err = s.run(t.Context(), midway, "apply "+file, "apply "+file, `"patch configmap users in kube-system with {data: {kept: null}}"`,
		`"patch cm new in kube-system with {data: {a: b}}"`, "wait 0s")

	must.Succeed(t, err)
	if diff := cmp.Diff(users.Data, dataOf("users")); diff != "" || dataOf("new") != nil {
		t.Errorf("afterwards, the new one has %v, and the user's differs: %s", dataOf("new"), diff)
	}
	if after, err := system.Get(t.Context(), "users", metav1.GetOptions{}); err != nil || strings.Contains(fmt.Sprint(after.ManagedFields), fieldManager) {
		t.Errorf("its fields are managed by %v (%v)", after.ManagedFields, err)
	}
}

func TestAnApplyThatChangesNothingLeavesNoOwner(t *testing.T) {
	s := newStage(t)
	maps := s.client.CoreV1().ConfigMaps(s.namespace)
	_, err := maps.Create(t.Context(), &corev1.ConfigMap{Name: "same", Data: map[string]string{"a": "b"}}, metav1.CreateOptions{})
	must.Succeed(t, err)
	file := filepath.Join(t.TempDir(), "same.yaml")
	must.Succeed(t, os.WriteFile(file, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: same}, data: {a: b}}"), 0o600))
	s.pass("apply " + file)
	if after, err := maps.Get(t.Context(), "same", metav1.GetOptions{}); err != nil || strings.Contains(fmt.Sprint(after.ManagedFields), fieldManager) {
		t.Errorf("its fields are managed by %v (%v)", after.ManagedFields, err)
	}
}

func TestEventsAndReplicas(t *testing.T) {
	s := newStage(t)
	s.pass("create 1 web pod", "assert event FailedScheduling on web within 2m saying no nodes available")
	s.fail("found no such event", "assert event FailedScheduling")
	s.fail(`deployments.apps "web" not found`, "assert deployment web has 0 replicas")
}

// cancelAt cancels a run when its progress mentions a text.
type cancelAt struct {
	text   string
	cancel func()
}

func (c cancelAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.cancel()
	}
	return len(line), nil
}

func TestAnInterruptedRunRemovesItsNamespaceToo(t *testing.T) {
	s := newStage(t)
	s.namespace += "-new"
	ctx, cancel := context.WithCancel(t.Context())

	_, err := s.run(ctx, cancelAt{"assert 9", cancel}, "create 1 plain node", "create 2 web pods", "assert 9 pods within 1h")

	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.remains()
	if namespace, err := s.client.CoreV1().Namespaces().Get(t.Context(), s.namespace, metav1.GetOptions{}); err == nil && namespace.DeletionTimestamp == nil {
		t.Error("the namespace stays")
	}
}

func TestNothingRunsIfAStepNeedsAMissingProvider(t *testing.T) {
	if result := newStage(t).fail(`s.yaml:3: "scale small to 1": no provider runs`, "create 1 web pod", "scale small to 1"); result != nil {
		t.Errorf("steps ran: %+v", result)
	}
}

func TestHold(t *testing.T) {
	s := newStage(t)
	held, err := LoadHeld("testdata/nodes.yaml")
	must.Succeed(t, err)
	ctx, cancel := context.WithCancel(t.Context())

	must.Succeed(t, held.Hold(ctx, s.target, t.TempDir(), func(names []string) {
		defer cancel()
		if diff := cmp.Diff([]string{"big-0"}, names); diff != "" {
			t.Error(diff)
		}
		s.pass("create 1 web pod", "assert 1 web pod is Running within 2m")
		pinned, guest := usersPod("pinned", "pinned"), usersPod("guest", "guest", corev1.Toleration{Key: HeldKey, Operator: corev1.TolerationOpExists})
		pinned.Spec.NodeName, guest.Labels[HeldKey] = names[0], ""
		s.createPod(pinned)
		s.createPod(guest)
		s.pass("assert 1 guest pod is Running within 2m")
	}))

	s.remains("guest Failed", "pinned Pending")
}

func TestAForeignPodThatToleratesEveryTaintIsKeptOff(t *testing.T) {
	s := newStage(t)
	run, err := s.target.begin(t.Context(), scenarioOwner(newID()), "", "", io.Discard)
	must.Succeed(t, err)
	nodes, err := run.startFakeNodes(t.Context(), 1)
	must.Succeed(t, err)
	pods := s.client.CoreV1().Pods(s.namespace)
	t.Cleanup(func() {
		ctx := context.Background()
		nodes.fleet.Stop()
		must.Succeed(t, errors.Join(pods.Delete(ctx, "agent", *metav1.NewDeleteOptions(0)), run.undo(ctx)))
	})
	must.Succeed(t, nodes.create(t.Context(), nodeClass{Name: "plain"}, 2))

	// It could preempt any other pod, the guard too.
	agent := usersPod("agent", "agent", corev1.Toleration{Operator: corev1.TolerationOpExists})
	agent.Spec.PriorityClassName = "system-node-critical"
	s.createPod(agent)

	sandboxtest.Eventually(t, func() error {
		pod, err := pods.Get(t.Context(), agent.Name, metav1.GetOptions{})
		must.Succeed(t, err)
		if pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" {
			t.Fatalf("it is bound to %q, and nominated for %q", pod.Spec.NodeName, pod.Status.NominatedNodeName)
		}
		if verdict := fmt.Sprint(pod.Status.Conditions); !strings.Contains(verdict, "2 node(s) didn't satisfy existing pods anti-affinity") {
			return errors.New(verdict)
		}
		return nil
	})
}
