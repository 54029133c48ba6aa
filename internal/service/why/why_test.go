package why

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/proto/adminpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

// world has the groups east and west, whose nodes have 2 CPUs, and an autoscaler that has just called.
type world struct {
	*Facts
	t testing.TB
}

func newWorld(t testing.TB, flags ...string) world {
	now := time.Now().Truncate(time.Second)
	w := world{t: t, Facts: &Facts{Now: now}}
	w.Autoscaler = Autoscaler{Settings: autoscaler.ReadSettings(append(flags, "--bypassed-scheduler-names=default-scheduler"), 34), LastCall: now}
	w.Objects = Objects{
		Pods: &corev1.PodList{}, Nodes: &corev1.NodeList{}, Namespaces: &corev1.NamespaceList{}, Claims: &corev1.PersistentVolumeClaimList{},
		Volumes: &corev1.PersistentVolumeList{}, Classes: &storagev1.StorageClassList{}, Budgets: &policyv1.PodDisruptionBudgetList{}, DaemonSets: &appsv1.DaemonSetList{},
	}
	for _, name := range []string{"east", "west"} {
		template := parse[corev1.Node](t, fmt.Sprintf(`{metadata: {labels: {zone: %s}}, status: {capacity: &all {cpu: 2, memory: 2Gi, pods: 110}, allocatable: *all,
  conditions: [{type: Ready, status: "True"}]}}`, name))
		prospect := provider.Prospect{Template: &template}
		prospect.Name, prospect.Max = name, 5000
		w.Groups = append(w.Groups, prospect)
	}
	return w
}

func parse[Object any](t testing.TB, text string) (object Object) {
	t.Helper()
	must.Succeed(t, yaml.UnmarshalStrict([]byte(text), &object))
	return object
}

const east, west = 0, 1

// node adds one to a group. It has a Node only if it is running.
func (w world) node(name string, group int, phase provider.Phase) *corev1.Node {
	w.Groups[group].Target++
	in := provider.InstanceStatus{Name: name, Group: w.Groups[group].Name,
		Phase: phase}
	w.Instances = append(w.Instances, in)
	if phase != provider.Running {
		return nil
	}
	node := renamed(w.Groups[group].Template.DeepCopy(), name)
	node.Labels[corev1.LabelHostname], node.CreationTimestamp = name, metav1.NewTime(w.Now.Add(-time.Hour))
	w.Nodes.Items = append(w.Nodes.Items, *node)
	return &w.Nodes.Items[len(w.Nodes.Items)-1]
}

// pod adds one of the ReplicaSet whose name comes before its dash.
func (w world) pod(name, node, cpu, spec string) *corev1.Pod {
	app, _, _ := strings.Cut(name, "-")
	p := parse[corev1.Pod](w.t, fmt.Sprintf(`{metadata: {name: %s, namespace: default, labels: {app: %[2]s}, ownerReferences: [{kind: ReplicaSet, uid: %[2]s, controller: true}]},
  spec: {nodeName: "%s", schedulerName: default-scheduler, containers: [{resources: {requests: {cpu: %s}}}], %s}}`, name, app, node, cpu, spec))
	p.CreationTimestamp = metav1.NewTime(w.Now)
	w.Pods.Items = append(w.Pods.Items, p)
	return &w.Pods.Items[len(w.Pods.Items)-1]
}

// gives checks each answer, written as its names and then its causes.
func (w world) gives(kind string, want ...string) *adminpb.WhyResponse {
	w.t.Helper()
	response, err := Explain(w.Facts, &adminpb.WhyRequest{Kind: kind})
	must.Succeed(w.t, err)
	var got []string
	for _, answer := range response.Answers {
		line := strings.ReplaceAll(strings.Join(answer.Names, ","), "default/", "") + ":"
		for _, r := range answer.Reasons {
			line += " " + strings.TrimPrefix(r.Group+"="+r.Cause, "=")
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s\n%v", diff, response)
	}
	return response
}

func (w world) says(response *adminpb.WhyResponse, want string) {
	w.t.Helper()
	for _, answer := range response.Answers {
		for _, r := range answer.Reasons {
			if strings.Contains(r.Text, want) {
				return
			}
		}
	}
	w.t.Errorf("no reason says %q: %v", want, response)
}

const spreadOverZones = "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"

func TestANodeOnItsWayAnswersOnlyForThePodsThatItWillHold(t *testing.T) {
	w := newWorld(t)
	w.Groups[east].Max = 1
	w.node("new", east, provider.Joining)
	for i := range 4 {
		w.pod(fmt.Sprint("web-", i), "", "1", "nodeSelector: {zone: east}")
	}
	w.gives(PodKind, "web-0,web-1: east=coming west=selector", "web-2,web-3: east=max west=selector")
}

func TestEveryMisfitOfAGroupIsGiven(t *testing.T) {
	w := newWorld(t)
	w.Groups[east].Template.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	w.DaemonSets.Items = append(w.DaemonSets.Items, parse[appsv1.DaemonSet](t,
		"{spec: {template: {spec: {hostNetwork: true, containers: [{resources: {requests: {cpu: 250m}}, ports: [{containerPort: 80}]}]}}}}"))
	w.pod("web-0", "", "2", "nodeSelector: {zone: west}").Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, Protocol: corev1.ProtocolTCP}}
	w.says(w.gives(PodKind, "web-0: east=selector east=taint west=too-small west=host-port"), "too small by 250m cpu (the pod asks for 2, and 1750m is free)")
}

func TestASpreadNamesTheZoneThatCannotGrow(t *testing.T) {
	w := newWorld(t)
	w.Groups[west].Max = 1
	w.node("e", east, provider.Running)
	w.node("w", west, provider.Running)
	w.pod("web-0", "e", "1", spreadOverZones)
	w.pod("other-0", "w", "2", "")
	w.pod("web-1", "", "1", spreadOverZones)
	w.says(w.gives(PodKind, "web-1: east=spread west=max"), "zone=east has 1 pod of the pod's spread, against 0")
}

func TestAnotherPodsAntiAffinityBindsAPod(t *testing.T) {
	w := newWorld(t)
	w.node("e", east, provider.Running)
	w.pod("db-0", "e", "1", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}")
	w.pod("web-0", "", "1", "")
	w.gives(PodKind, "web-0: unknown east=affinity west=fits")
}

func TestTheAutoscalerGoesByANodeThatExists(t *testing.T) {
	w := newWorld(t)
	w.node("old", east, provider.Running)
	w.Groups[east].Template.Status.Allocatable = parse[corev1.ResourceList](t, "{cpu: 4, pods: 9}")
	w.pod("web-0", "", "3", "")
	w.says(w.gives(PodKind, "web-0: east=too-small west=too-small"), "the autoscaler goes by old")
	w.Instances[0].SetApart = true
	w.gives(PodKind, "web-0: unknown east=fits west=too-small")
}

func TestAPodWaitsForItsVolumeAndANodeStaysForIt(t *testing.T) {
	w := newWorld(t)
	w.node("e", east, provider.Running)
	w.Classes.Items = append(w.Classes.Items, parse[storagev1.StorageClass](t, "{metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer}"))
	w.Claims.Items = append(w.Claims.Items, parse[corev1.PersistentVolumeClaim](t,
		"{metadata: {name: data, namespace: default, annotations: {volume.kubernetes.io/selected-node: e}}, spec: {storageClassName: local}}"))
	w.pod("db-0", "", "1", "volumes: [{persistentVolumeClaim: {claimName: data}}]")
	w.says(w.gives(PodKind, "db-0: volume"), "is being made on e")

	w.Pods.Items, w.Instances[0].Claims = nil, "claim default/data"
	w.says(w.gives(NodeKind, "e: claim"), "claim default/data")
}

func TestWhatHoldsForEveryGroup(t *testing.T) {
	w := newWorld(t, "--max-nodes-total", "1")
	w.node("e", east, provider.Running)
	w.pod("web-0", "", "3", "priority: -11")
	w.pod("job-0", "e", "2", "")
	w.pod("job-1", "", "1", "")
	w.gives(PodKind, "job-1: east=total-limit west=total-limit", "web-0: priority east=too-small west=too-small")
	w.Autoscaler.Ended = true
	w.gives(NodeKind, "e: utilization not-calling")
}

func TestABackoffSaysUntilWhen(t *testing.T) {
	w := newWorld(t)
	w.Autoscaler.Status = autoscaler.ParseStatus(map[string]string{"status": fmt.Sprintf(
		"nodeGroups: [{name: east, scaleUp: {status: Backoff, lastTransitionTime: %q, backoffInfo: {errorMessage: no capacity}}}]", w.Now.Add(-time.Minute).Format(time.RFC3339))})
	w.pod("web-0", "", "1", "nodeSelector: {zone: east}")
	w.says(w.gives(PodKind, "web-0: east=back-off west=selector"), "for 4m to 29m more, after: no capacity")
}

func TestAllThatHoldsANodeIsGiven(t *testing.T) {
	w := newWorld(t)
	w.Groups[east].Min = 1
	w.node("e", east, provider.Running)
	w.pod("web-0", "e", "1100m", "volumes: [{name: tmp, emptyDir: {}}]")
	w.pod("lone-0", "e", "0", "").OwnerReferences = nil
	w.pod("agent-0", "e", "0", "volumes: [{name: root, hostPath: {path: /}}]").OwnerReferences[0].Kind = "DaemonSet"
	w.Budgets.Items = append(w.Budgets.Items, parse[policyv1.PodDisruptionBudget](t, "{metadata: {name: keep, namespace: default}, spec: {selector: {matchLabels: {app: web}}}}"))
	w.Autoscaler.Added = map[string]time.Time{"west": w.Now.Add(-4 * time.Minute)}
	response := w.gives(NodeKind, "e: local-data disruption-budget no-controller min utilization cool-down")
	for _, want := range []string{"PodDisruptionBudget keep", "55% of its cpu (1100m of 2), and the threshold is 50%", "no node for 6m more"} {
		w.says(response, want)
	}
}

func TestOfTwoHalfEmptyNodesOnlyOneCanGo(t *testing.T) {
	w := newWorld(t)
	w.node("a", east, provider.Running)
	w.node("b", east, provider.Running).Spec.Taints = []corev1.Taint{
		{Key: marks.UnneededTaint, Value: fmt.Sprint(w.Now.Add(-time.Minute).Unix()), Effect: corev1.TaintEffectPreferNoSchedule},
	}
	w.pod("web-0", "a", "500m", "")
	w.pod("web-1", "b", "500m", "")
	w.says(w.gives(NodeKind, "a: nowhere-to-move", "b: countdown"), "can go in 9m")
}

func TestAChosenNodeSpendsTheBudget(t *testing.T) {
	w := newWorld(t)
	w.node("a", east, provider.Running)
	w.node("b", east, provider.Running).Spec.Taints = []corev1.Taint{{Key: marks.UnneededTaint, Value: fmt.Sprint(w.Now.Unix()), Effect: corev1.TaintEffectPreferNoSchedule}}
	w.pod("web-0", "a", "0", "")
	w.pod("web-1", "b", "0", "")
	w.Budgets.Items = append(w.Budgets.Items, parse[policyv1.PodDisruptionBudget](t, "{metadata: {namespace: default}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}"))
	w.says(w.gives(NodeKind, "a: disruption-budget", "b: countdown"), "once b has gone")
}

func TestADrainedNodeStillCountsForASpread(t *testing.T) {
	w := newWorld(t)
	w.node("e", east, provider.Running)
	w.node("w", west, provider.Running)
	w.pod("web-0", "e", "0", spreadOverZones)
	w.pod("web-1", "w", "0", spreadOverZones)
	w.says(w.gives(NodeKind, "e: nowhere-to-move", "w: nowhere-to-move"), "(spread on 1)")
}

func TestAValueThatTheKubeletFillsInHidesNoOtherFlag(t *testing.T) {
	if a := newWorld(t, "--scan-interval=$(SCAN)", "--max-nodes-total=3").Autoscaler; !a.Guessed || a.MaxNodes != 3 || a.ScanInterval != 10*time.Second {
		t.Errorf("got %+v", a.Settings)
	}
}

// BenchmarkExplain has 1,000 nodes and 10,000 pods, which spread over hosts. Each node has to be tried for a drain.
func BenchmarkExplain(b *testing.B) {
	for name, waiting := range map[string]int{"running": 0, "half waiting": 5000, "waiting": 10_000} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			for i := range 1000 {
				w.node(fmt.Sprint("n", i), i%2, map[bool]provider.Phase{true: provider.Running, false: provider.Pending}[waiting < 10_000])
			}
			for i := range 10_000 {
				node, cpu := fmt.Sprint("n", i%1000), "50m"
				if i < waiting {
					node, cpu = "", "400m"
				}
				app := fmt.Sprint("app", i%997)
				w.pod(fmt.Sprint(app, "-", i), node, cpu, strings.NewReplacer("zone", corev1.LabelHostname, "web", app).Replace(spreadOverZones))
			}
			for b.Loop() {
				_, err := Explain(w.Facts, &adminpb.WhyRequest{})
				must.Succeed(b, err)
			}
		})
	}
}
