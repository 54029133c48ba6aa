package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"multipass-autoscaler/test/must"
)

var keepDumps = flag.String("dumps", "", "keep the benchmark's dumps in this `directory`")

const (
	podsPerNode       = 30
	podsPerDeployment = 15
)

// asPrinted returns an item of a list as kubectl prints it.
func asPrinted(t testing.TB, format, object string) string {
	data, err := yaml.YAMLToJSON([]byte(object))
	must.Succeed(t, err)
	if format == "yaml" {
		data, err = yaml.JSONToYAML(fmt.Appendf(nil, "[%s]", data))
		must.Succeed(t, err)
		return string(data)
	}
	var text bytes.Buffer
	must.Succeed(t, json.Indent(&text, data, "        ", "    "))
	return "        " + text.String() + ",\n"
}

// writeDump writes a cluster of Deployments whose pods are all that testdata/pod.yaml has.
func writeDump(t testing.TB, dir, format string, nodes int) string {
	realPod, err := os.ReadFile("testdata/pod.yaml")
	must.Succeed(t, err)
	var parts struct{ Spec json.RawMessage }
	must.Succeed(t, yaml.Unmarshal(bytes.Replace(realPod, []byte("nodeName: NODE"), nil, 1), &parts))
	podSpec := strings.TrimSuffix(string(parts.Spec[1:]), "}")
	images := strings.Repeat(`{names: ["registry.example.com/team/app@sha256:`+strings.Repeat("0a1c3e5b", 8)+`", "registry.example.com/team/app:1"], sizeBytes: 91234567},`, 50)
	realNode := strings.Replace(node("NODE", "eks.amazonaws.com/nodegroup: POOL, topology.kubernetes.io/zone: ZONE"), "status: {", "status: {images: ["+images+"], ", 1)

	path := filepath.Join(dir, "dump."+format)
	file, err := os.Create(path)
	must.Succeed(t, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprint(w, map[string]string{"yaml": "apiVersion: v1\nitems:\n", "json": "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n"}[format])
	repeat := func(object string, count, perApp int) {
		text := asPrinted(t, format, object)
		for i := range count {
			_, _ = strings.NewReplacer("NODE", fmt.Sprint("node-", i%nodes), "POOL", fmt.Sprint("pool-", i%10), "ZONE", fmt.Sprint("zone-", i%3),
				"APP", fmt.Sprint("app-", i/perApp), "NUMBER", fmt.Sprint(i)).WriteString(w, text) // Flush has the error.
		}
	}
	repeat(realNode, nodes, 1)
	repeat(string(realPod), nodes*podsPerNode, podsPerDeployment)
	repeat(controller("Deployment", "APP", fmt.Sprint("replicas: ", podsPerDeployment), podSpec), nodes*podsPerNode/podsPerDeployment, 1)
	secret := asPrinted(t, format, `{apiVersion: v1, kind: Secret, metadata: {name: canary-secret}, data: {status: canary}}`)
	fmt.Fprint(w, map[string]string{
		"yaml": secret + "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
		"json": strings.TrimSuffix(secret, ",\n") + "\n    ],\n    \"kind\": \"List\"\n}\n",
	}[format])
	must.Succeed(t, w.Flush())
	return path
}

func TestNothingPrivateIsImportedAndBothFormatsGiveTheSameFiles(t *testing.T) {
	fromYAML := importWith(t, Options{From: []string{writeDump(t, t.TempDir(), "yaml", 20)}})
	fromJSON := importWith(t, Options{From: []string{writeDump(t, t.TempDir(), "json", 20)}})
	same(t, "files", fromJSON.files, fromYAML.files)
	same(t, "pods", fromYAML.Pods, 20*podsPerNode)
	same(t, "other kinds", fromYAML.noted("other kinds"), []string{"Secret"})
	checkNoCanary(t, fromYAML)
}

func checkNoCanary(t *testing.T, r result) {
	t.Helper()
	for name, text := range r.files {
		for line := range strings.Lines(text) {
			if strings.Contains(line, "canary") {
				t.Fatalf("%s has %s", name, line)
			}
		}
	}
}

func BenchmarkImport(b *testing.B) {
	for _, format := range []string{"yaml", "json"} {
		for _, nodes := range []int{250, 1000} {
			b.Run(fmt.Sprintf("%s/%d-nodes", format, nodes), func(b *testing.B) {
				path := writeDump(b, cmp.Or(*keepDumps, b.TempDir()), format, nodes)
				info, err := os.Stat(path)
				must.Succeed(b, err)
				b.SetBytes(info.Size())
				for b.Loop() {
					report, err := Run(b.Context(), Options{From: []string{path}, Dir: b.TempDir()})
					must.Succeed(b, err)
					if report.Pods != nodes*podsPerNode {
						b.Fatalf("imported %d pods", report.Pods)
					}
				}
			})
		}
	}
}
