package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/internal/tools/scenario"
	"multipass-autoscaler/test/must"
)

var apiServer sandboxtest.Shared

func TestMain(m *testing.M) {
	defer apiServer.Stop()
	m.Run()
}

const (
	exampleDump = "../../../examples/production/dump.yaml"
	// app is the containers of a pod that asks for little.
	app = `containers: [{name: app, image: app, resources: {requests: {cpu: 100m}}}]`
)

// node has 4 CPUs and 16Gi. Like the other makers of objects, it takes and returns YAML in flow style.
func node(name, labels string, taints ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/os: linux, %s}}, spec: {taints: [%s]},
  status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}}}`, name, labels, strings.Join(taints, ","))
}

// poolNodes makes one node in each zone that is named.
func poolNodes(prefix, labels string, zones ...string) string {
	var all []string
	for i, zone := range zones {
		all = append(all, node(fmt.Sprint(prefix, i), "topology.kubernetes.io/zone: "+zone+", "+labels))
	}
	return strings.Join(all, "\n---\n")
}

// controller is in the namespace shop, as a pod is.
func controller(kind, name, spec, podSpec string) string {
	version := map[bool]string{true: "batch/v1", false: "apps/v1"}[kind == "Job"]
	if kind != "Job" {
		spec = fmt.Sprintf("selector: {matchLabels: {app: %s}}, %s", name, spec)
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop},
  spec: {template: {metadata: {labels: {app: %[3]s}}, spec: {%s}}, %s}}`, version, kind, name, podSpec, spec)
}

// pod takes its owner as VERSION KIND NAME.
func pod(name, owner, metadata, spec string) string {
	if words := strings.Fields(owner); len(words) > 0 {
		metadata = fmt.Sprintf("ownerReferences: [{controller: true, uid: u, apiVersion: %s, kind: %s, name: %s}], %s", words[0], words[1], words[2], metadata)
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop, %s}, spec: {%s}}`, name, metadata, spec)
}

func autoscalerWith(image, command string) string {
	return controller("Deployment", "scaler", "", fmt.Sprintf(`containers: [{name: main, image: %q, %s}]`, image, command))
}

func configMap(name, key, text string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: kube-system}, data: {%s: %q}}`, name, key, text)
}

// status takes each group as NAME SIZE MIN MAX.
func status(groups ...string) string {
	text := "autoscalerStatus: Running\nnodeGroups:\n"
	for _, group := range groups {
		w := strings.Fields(group)
		text += fmt.Sprintf("- {name: %q, health: {nodeCounts: {registered: {total: %s}}, minSize: %s, maxSize: %s}}\n", w[0], w[1], w[2], w[3])
	}
	return configMap("cluster-autoscaler-status", "status", text)
}

func hpa(name, metrics, status string) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}, maxReplicas: 50, metrics: [%s]}, status: {%s}}`, name, metrics, status)
}

// result is what an import wrote, as the commands that run it read it.
type result struct {
	*Report
	config       *config.Config
	setup, steps []string
	// objects is by kind and name.
	objects map[string]manifest.Object
	files   map[string]string
}

func importDump(t *testing.T, documents ...string) result {
	t.Helper()
	return importWith(t, Options{From: []string{"-"}, Stdin: strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))})
}

func importWith(t *testing.T, o Options) result {
	t.Helper()
	o.Dir = filepath.Join(t.TempDir(), "out")
	report, err := Run(t.Context(), o)
	must.Succeed(t, err)
	return readResult(t, report)
}

func readResult(t *testing.T, report *Report) result {
	t.Helper()
	r := result{Report: report, objects: map[string]manifest.Object{}, files: map[string]string{}}
	var err error
	r.config, err = config.Load(filepath.Join(r.Dir, configFile))
	must.Succeed(t, err)
	_, err = scenario.Load(scenario.Files{Scenario: filepath.Join(r.Dir, scenarioFile)})
	must.Succeed(t, err)
	for _, name := range r.Files {
		content, err := fs.ReadFile(os.DirFS(r.Dir), name)
		must.Succeed(t, err)
		if r.files[name] = string(content); strings.HasPrefix(name, manifestDir) {
			objects, err := manifest.Parse(content)
			must.Succeed(t, err)
			for _, object := range objects {
				r.objects[object.GetKind()+" "+object.GetName()] = object
			}
		}
	}
	var script struct{ Setup, Steps []string }
	must.Succeed(t, yaml.Unmarshal([]byte(r.files[scenarioFile]), &script))
	r.setup, r.steps = script.Setup, script.Steps
	return r
}

// groups gives each as NAME SIZE MIN MAX, with the limits that the config is read to have.
func (r result) groups() (groups []string) {
	for i, g := range r.config.NodeGroups {
		groups = append(groups, fmt.Sprint(g.Name, " ", r.Groups[i].Nodes, " ", g.Min, " ", g.Max))
	}
	return groups
}

// noted returns the names in the note that has some words.
func (r result) noted(words string) []string {
	for _, note := range slices.Concat(r.NotCarriedOver, r.Guesses) {
		if strings.Contains(note.What, words) {
			return note.Names
		}
	}
	return nil
}

func objectAs[T any](t *testing.T, r result, key string) *T {
	t.Helper()
	if r.objects[key] == nil {
		t.Fatalf("no %s was written; the scenario is:\n%s", key, r.files[scenarioFile])
	}
	object := new(T)
	must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(r.objects[key].Object, object))
	return object
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// sameYAML compares a value with the YAML that it should be written as.
func sameYAML(t *testing.T, what string, got any, want string) {
	t.Helper()
	var gotPlain, wantPlain any
	text, err := yaml.Marshal(got)
	must.Succeed(t, err)
	must.Succeed(t, yaml.Unmarshal(text, &gotPlain))
	must.Succeed(t, yaml.Unmarshal([]byte(want), &wantPlain))
	same(t, what, gotPlain, wantPlain)
}
