package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"multipass-autoscaler/test/must"
)

// load reads a scenario that lies beside the files of testdata.
func loadFiles(t *testing.T, text string) (*Scenario, error) {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("testdata")))
	files := Files{Scenario: filepath.Join(dir, "s.yaml"), Nodes: "testdata/nodes.yaml", Pods: "testdata/pods.yaml"}
	must.Succeed(t, os.WriteFile(files.Scenario, []byte(text), 0o600))
	return Load(files)
}

func sample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/cases/" + name + ".yaml")
	must.Succeed(t, err)
	return strings.ReplaceAll(string(text), "web", "own")
}

func TestAClassArrivesAsItIsWritten(t *testing.T) {
	s, err := loadFiles(t, sample(t, "retyped-podspec"))
	must.Succeed(t, err)
	spec := s.classes.pods["own"].Spec
	app := spec.Containers[0]
	got := slices.Concat([]string{spec.NodeSelector["country"], spec.NodeSelector["rack"]}, app.Command, app.Args, []string{app.Env[0].Value, app.Env[1].Value, app.Env[2].Value})
	if diff := cmp.Diff(strings.Fields("no 010 chmod 0755 /data -y y off 1.10 0x1F 1_000 2024-01-02 yes 01234 12345678901234567890"), got); diff != "" {
		t.Error(diff)
	}
}

func TestLoadRefuses(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"an empty file", "", `s.yaml:1: expected a key: "steps"`},
		{"a bare list", "# steps\n- wait 1s", `s.yaml:2: expected a key: "steps"`},
		{"no steps", "step: [wait 1s]", `s.yaml:1: expected "steps", with a list`},
		{"broken YAML", "steps:\n- wait 1s\n\t- wait 2s", "s.yaml: not valid YAML: line"},
		{"a step that is a mapping", "steps:\n- wait: 1s", "s.yaml:2: expected one line of text"},
		{"a later bad step too", "steps:\n- wait\n- wait 1s\n\n- jump", `s.yaml:5: "jump": expected assert,`},
		{"an unknown class", "steps: [create 1 tiny node]", "expected one of the node classes big, plain"},
		{"a phase in the place of a class", "steps: [assert 0 pending pods]", `write "pods are Pending"`},
		{"readiness in the place of a class", "steps: [assert at most 2 Ready nodes]", `write "nodes are Ready"`},
		{"a missing manifest", "steps: [create 1 instance of gone.yaml]", "gone.yaml"},
		{"a file that is no manifest", "steps: [create 1 instance of pods.yaml]", "pods.yaml: document 1: not a Kubernetes object"},
		{"deleting what it did not create", "steps: [delete 1 instance of Job.yaml]", "deletes only what it created"},
		{"deleting real nodes", "steps: [delete 1 small node]", "deletes only what it created"},
		{"a class declared twice", "steps: [wait 1s]\nnodeClasses: [{name: BIG}]", `class "Big" is declared twice`},
		{"a class that cannot be a name", "nodeClasses: [{name: a_b}]", "expected a name of letters"},
		{"a bad label", "nodeClasses: [{name: a, labels: {a b: c}}]", `class "a": labels: Invalid value: "a b"`},
		{"a pod class without containers", "podClasses: [{name: a}]", "at least one container"},
		{"a bad quantity", "nodeClasses:\n- name: a\n- {name: b, resources: {capacity: {memory: 8GB}}}", "s.yaml:3: expected class.resources.capacity.memory to be a quantity"},
		{"a count in quotes", `nodeClasses: [{name: a, count: "2"}]`, "s.yaml:1: expected class.count to be a whole number, without quotes"},
		{"a container without its dash", "podClasses: [{name: a, spec: {containers: {name: app}}}]", "expected class.spec.containers to be a list"},
		{"a class that is only a name", "podClasses: [web]", "expected class to be a mapping"},
		{"classes that are no list", "podClasses: {name: a}", "s.yaml:1: expected a list under podClasses"},
		{"a repeated key", "steps: [wait 1s]\nsteps: [wait 2s]", `s.yaml:2: the key "steps" is already set on line 1`},
		{"an alias that loops", "podClasses: &a [*a]", "contains itself"},
		{"a mistyped field", "podClasses: [{name: a, spec: {containers: [{resources: {request: {}}}]}}]", `has no field "request"; did you mean "requests"`},
		{"a second document", sample(t, "two-documents"), "s.yaml:5: expected one YAML document"},
		{"a run time with no unit", sample(t, "runduration"), `s.yaml:14: class "a": the label np.runDuration is "600"`},
		{"a run time in days", sample(t, "runduration"), `s.yaml:16: class "c": the label np.runDuration is "1d"`},
		{"an unknown end", `steps: ["patch job a with {spec: {template: {metadata: {labels: {np.terminalPhase: Done}}}}}"]`, "expected Succeeded or Failed"},
		{"a huge file", strings.Repeat("#", maxFileMiB<<20+1), "larger than the limit"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if _, err := loadFiles(t, test.text); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestADeclaredClassMayBeNamedLikeAState(t *testing.T) {
	_, err := loadFiles(t, "steps: [assert 0 failed pods]\npodClasses: [{name: failed, spec: {containers: [{name: app}]}}]")
	must.Succeed(t, err)
}

func TestEveryFormOfAFileMeansTheSame(t *testing.T) {
	const clean = "name: café\nsteps:\n- create 1 own node\nnodeClasses:\n- name: own\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must.Succeed(t, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "byte order mark": "\ufeff" + clean, "UTF-16": utf16,
		"an alias":     "name: café\nsteps:\n- create 1 own node\nbase: &base {name: own}\nnodeClasses: [{<<: *base}]",
		"unknown keys": clean + "owner: me\n", "an empty document": clean + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			s, err := loadFiles(t, text)
			must.Succeed(t, err)
			want := []step{{line: 3, text: "create 1 own node", action: createNodes{1, "own"}}}
			if diff := cmp.Diff(want, s.steps, everyField()); diff != "" || s.name != "café" {
				t.Errorf("name %q, steps %s", s.name, diff)
			}
		})
	}
}

func TestNodeOfAClass(t *testing.T) {
	s, err := loadFiles(t, "steps: [wait 1s]")
	must.Succeed(t, err)
	node := s.classes.nodes["big"].node(2)

	want := map[string]string{"np.class": "Big", "kubernetes.io/hostname": "big-2", "spot": "true", "rack": "7", "version": "1.30"}
	if diff := cmp.Diff(want, node.Labels); diff != "" {
		t.Error(diff)
	}
	capacity, allocatable := node.Status.Capacity, node.Status.Allocatable
	for name, test := range map[string]struct{ got, want string }{
		"the capacity's CPUs":   {capacity.Cpu().String(), "4"},
		"the capacity's memory": {capacity.Memory().String(), "8Gi"},
		"allocatable CPUs":      {allocatable.Cpu().String(), "3500m"},
		"allocatable memory":    {allocatable.Memory().String(), "8Gi"},
		"allocatable pods":      {allocatable.Pods().String(), "110"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %s, want %s", name, test.got, test.want)
		}
	}
}
