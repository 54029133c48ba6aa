//go:build linux

package operation

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/inspectpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

type values = map[string]string

func TestResults(t *testing.T) {
	const awkward = "it's \"$(exit 9)\" `id` * é\n-x"
	handler := func(body string) string { return function("Python3", "function.py", "def handler(context):\n  "+body) }
	handle := func(body string) string {
		return function("python3", "handler.py", "import json\nfrom .lib import word\ndef handle(event, context):\n  "+body, "lib.py", "word = 'hi'")
	}
	tests := map[string]struct {
		processor  string
		parameters values
		outcome    string
		exit       int32
		// output is the end of what is expected.
		output string
		values values
	}{
		"arguments keep their text and place": {
			`{scriptRunner: {script: 'printf "[%s]" "$@"', argKeys: [missing, text, node]}}`, values{"text": awkward},
			Succeeded, 0, "[][" + awkward + "][a]", nil,
		},
		"a failing script": {
			`{scriptRunner: {script: 'echo out; echo err >&2; exit 3', operationResultKey: k}}`, nil,
			Failed, 3, "out\nerr\n", values{"operation.k.output": "out\nerr\n", "operation.k.error": "exit status 3"},
		},
		"a shebang":              {script("#!/usr/bin/env python3\nprint(6 * 7)"), nil, Succeeded, 0, "42\n", nil},
		"a missing interpreter":  {script("#!/no/such\n"), nil, Failed, 127, "check the #! line\n", nil},
		"a signal":               {script("kill -KILL $$"), nil, Failed, 137, "", nil},
		"no stdin":               {script("cat; echo done"), nil, Succeeded, 0, "done\n", nil},
		"bytes that are no text": {script(`printf 'a\377'`), nil, Succeeded, 0, "a\uFFFD", nil},
		"a child that keeps stdout open": {
			script("(while echo; do sleep 1; done) 2>&- & echo started >&2"), nil, Succeeded, 0, "", nil,
		},
		"a function with siblings": {
			function("Python3", "function.py", "import main\ndef handler(c):\n  print('{}')\n  return {main.key: c['text'] + c['node'] + c['diagnosis.name']}", "main.py", "key = 'k'"),
			values{"text": awkward}, Succeeded, 0, "{}\n", values{"k": awkward + "ax"},
		},
		"a context too long for a command line": {
			handler("return {'length': str(len(context['text']))}"), values{"text": strings.Repeat("x", 200_000)},
			Succeeded, 0, "", values{"length": "200000"},
		},
		"no results":        {handler("pass"), nil, Succeeded, 0, "", nil},
		"an exception":      {handler("raise ValueError('no')"), nil, Failed, 1, "ValueError: no\n", nil},
		"a number":          {handler("return {'n': 1}"), nil, Failed, 1, "'n': 1; keys and values must be strings\n", nil},
		"too many results":  {handler("return {'n': 'x' * 300000}"), nil, Failed, 0, "", nil},
		"an HTTP handler":   {handle("return {'statusCode': 200, 'body': json.dumps({word: json.loads(event.body)['node']})}"), nil, Succeeded, 0, "", values{"hi": "a"}},
		"an HTTP complaint": {handle("return {'statusCode': 500, 'body': 'bad'}"), nil, Failed, 1, "status 500: bad\n", nil},
	}
	h := newHarness(t, "a")
	m, _ := h.start()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			h.apply("x", test.processor) // The run comes before the sync, and must still see this version.
			run, err := m.Run(t.Context(), runRequest("x", test.parameters))
			must.Succeed(t, err)
			got := run.Nodes[0]
			if got.Outcome != test.outcome || got.ExitCode == nil || *got.ExitCode != test.exit || !strings.HasSuffix(got.Output, test.output) {
				t.Errorf("got %+v", got)
			}
			if diff := cmp.Diff(test.values, got.Results); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTimeoutEndsAStubbornScriptWithEndlessOutput(t *testing.T) {
	h := newHarness(t, "a")
	m, _ := h.start()
	lock := filepath.Join(t.TempDir(), "lock")
	h.apply("x", fmt.Sprintf(`{timeoutSeconds: 2, scriptRunner: {script: "trap '' TERM; flock %s yes"}}`, lock))
	// On a busy machine, the time may be up before there is that much output.
	sandboxtest.Eventually(t, func() error {
		run, err := m.Run(t.Context(), runRequest("x", nil))
		must.Succeed(t, err)
		if got := run.Nodes[0]; got.Outcome != TimedOut || *got.ExitCode != 124 || len(got.Output) != maxOutput || !got.Truncated {
			return fmt.Errorf("got %s with %d bytes: %s", got.Outcome, len(got.Output), got.Reason)
		}
		return nil
	})
	sandboxtest.Eventually(t, func() error { return exec.Command("flock", "--nonblock", lock, "true").Run() })
}

func TestNodesRunAtOnce(t *testing.T) {
	h := newHarness(t, "a", "b")
	m, _ := h.start()
	h.apply("meet", `{timeoutSeconds: 120, scriptRunner: {argKeys: [dir, node], script: 'cd "$1"; touch $2; until [ -e a -a -e b ]; do sleep 0.1; done'}}`)
	run, err := m.Run(t.Context(), runRequest("meet", values{"dir": t.TempDir()}))
	if err != nil || run.Nodes[0].Outcome != Succeeded || run.Nodes[1].Outcome != Succeeded {
		t.Errorf("got %+v, %v", run.Nodes, err)
	}
}

func TestRequests(t *testing.T) {
	h := newHarness(t, "a", "broken")
	h.Set("master", guestshelltest.ControlPlane, provider.Running)
	h.Set("big", "large", provider.Running)
	h.Set("off", "large", provider.Stopped)
	h.Set("new", "fresh", provider.Joining)
	h.apply("x", `{scriptRunner: {script: "true", argKeys: [path]}}`)
	m, _ := h.start()
	h.breakNode("broken")

	const seeStatus = "; see: multipass-autoscaler status"
	type request = inspectpb.RunOperationRequest
	for _, test := range []struct {
		request *request
		want    string
	}{
		{&request{Name: "x"}, "a=succeeded big=succeeded broken=unreachable new=skipped off=skipped"},
		{&request{Name: "x", All: true}, "a=succeeded big=succeeded broken=unreachable master=succeeded new=skipped off=skipped"},
		{&request{Name: "x", Group: "large"}, "big=succeeded off=skipped"},
		{&request{Name: "x", Nodes: []string{"master", "a", "a"}}, "a=succeeded master=succeeded"},
		{&request{Name: "x", Group: "fresh"}, "no node of group fresh is running" + seeStatus},
		{&request{Name: "x", Group: "tiny"}, `there is no group "tiny"; choose from fresh, large, small`},
		{&request{Name: "x", Nodes: []string{"a", "standby"}}, `"standby" is not one of our nodes` + seeStatus},
		{&request{Name: "x", Nodes: []string{"off"}}, "node off is stopped, and Operations run on running nodes only" + seeStatus},
		{&request{Name: "x", Parameters: values{"paht": "/"}}, `x would never see "paht"; its argKeys are path`},
		{&request{Name: "x", Parameters: values{"node": "a"}}, "the key node always holds the name of the node; to choose one, use --node a"},
		{&request{Name: "../y"}, `there is no Operation "../y"; choose from x`},
	} {
		run, err := m.Run(t.Context(), test.request)
		var got []string
		for _, result := range run.GetNodes() {
			got = append(got, result.Node+"="+result.Outcome)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestExamples(t *testing.T) {
	h := newHarness(t, "a")
	m, _ := h.start()
	files, _ := filepath.Glob(filepath.Join(sandboxtest.Root(t), "examples", "operations", "*.yaml"))
	for _, file := range files {
		documents, err := os.ReadFile(file)
		must.Succeed(t, err)
		must.Succeed(t, manifest.Apply(t.Context(), h.cluster, documents))
	}
	dir := t.TempDir()
	run, err := m.Run(t.Context(), runRequest("disk-usage", values{"path": dir}))
	if err != nil || !strings.HasSuffix(run.Nodes[0].Results["operation.disk_usage.output"], "\t"+dir+"\n") {
		t.Errorf("disk-usage: %+v, %v", run.Nodes, err)
	}
	run, err = m.Run(t.Context(), runRequest("memory", values{"top": "2"}))
	if err != nil || strings.Count(run.Nodes[0].Results["largest"], " MiB") != 2 {
		t.Errorf("memory: %+v, %v", run.Nodes, err)
	}
}
