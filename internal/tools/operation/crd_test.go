//go:build linux

package operation

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

func TestSchemaRefusesWithAReason(t *testing.T) {
	h := newHarness(t)
	for processor, want := range map[string]string{
		"{httpServer: {path: /x}}": "httpServer is not supported",
		"{timeoutSeconds: 5}":      "set exactly one of scriptRunner and function",
		"{scriptRunner: {script: x}, function: {runtime: Python3, codeSource: {function.py: x}}}": "set exactly one",
		"{timeoutSeconds: 0, scriptRunner: {script: x}}":                                          "greater than or equal to 1",
		"{scriptRunner: {argKeys: [a]}}":                                                          "script: Required",
		function("golang-http", "handler.go", ""):                                                 "only Python3 and python3 are supported",
		function("Python3", "main.py", ""):                                                        "add function.py with handler(context)",
		function("Python3", "function.py", "", "../x", ""):                                        "keys must be plain file names",
		function("Python3", "function.py", "", "..", ""):                                          "keys must be plain file names",
		function("Python3", "function.py", "", "pkg/a.py", ""):                                    "keys must be plain file names",
		function("Python3", "function.py", "", "a\n", ""):                                         "keys must be plain file names",
	} {
		if err := manifest.Apply(t.Context(), h.cluster, document("bad", processor)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", processor, err, want)
		}
	}
}

func TestSchemaTakesTheFieldsThatKubeDiagIgnores(t *testing.T) {
	newHarness(t).apply("old", script("true")+"\n  dependences: [other]\n  storage: {hostPath: {path: /data}}")
}

const permissiveCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: operations.diagnosis.kubediag.org}
spec:
  group: diagnosis.kubediag.org
  scope: Cluster
  names: {kind: Operation, plural: operations}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// A provider that starts before there is a definition, which then turns out to be KubeDiag's.
func TestForeignDefinition(t *testing.T) {
	h := newHarness(t, "a")
	h.removeDefinition()
	m, _ := h.start()
	if _, err := m.List(t.Context()); !errors.Is(err, errUndefined) {
		t.Errorf("without a definition, List gave %v", err)
	}

	must.Succeed(t, manifest.Apply(t.Context(), h.cluster, []byte(permissiveCRD)))
	must.Succeed(t, Install(t.Context(), h.cluster))
	if kept, err := definitions(h.client).Get(t.Context(), crdName, metav1.GetOptions{}); err != nil || kept.GetGeneration() != 1 {
		t.Errorf("Install changed the definition: %v, %v", kept, err)
	}

	unsupported := map[string][2]string{
		"escape": {function("Python3", "function.py", "", "../../escaped", "x"), `its codeSource key "../../escaped" is not a plain file name`},
		"golang": {function("golang-http", "handler.go", ""), `its runtime is "golang-http", not Python3`},
		"server": {"{httpServer: {}}", "it needs exactly one of scriptRunner and function"},
		"empty":  {function("python3"), "its codeSource has neither handler.py nor function.py"},
	}
	for name, test := range unsupported {
		h.apply(name, test[0])
	}
	h.apply("good", script("true"))
	h.Set("b", "small", provider.Running)
	h.awaitFiles("b", map[string]string{"good/script": "true"})
	for name, test := range unsupported {
		if _, err := m.Run(t.Context(), runRequest(name, nil)); err == nil || err.Error() != name+" cannot run here: "+test[1] {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_, err := m.Run(t.Context(), runRequest("good", nil))
	must.Succeed(t, err)
	if good, err := m.catalog.get(t.Context(), "good"); err != nil || good.Timeout.Seconds() != 30 {
		t.Errorf("got %+v, %v", good, err)
	}

	h.removeDefinition()
	h.awaitFiles("b", map[string]string{})
}
