package importer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func apply(t *testing.T, object manifest.Object, dryRun []string, subresources ...string) error {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	data, err := object.MarshalJSON()
	must.Succeed(t, err)
	options := metav1.PatchOptions{FieldManager: "test", FieldValidation: metav1.FieldValidationStrict, Force: new(true), DryRun: dryRun}
	_, err = dynamic.NewForConfigOrDie(apiServer.Get(t).Config).Resource(resource).Namespace(object.GetNamespace()).
		Patch(t.Context(), object.GetName(), types.ApplyPatchType, data, options, subresources...)
	return err
}

// put applies objects with their status, in a namespace of the test's own in place of shop.
func put(t *testing.T, documents ...string) {
	t.Helper()
	objects, err := manifest.Parse([]byte("---\n" + strings.ReplaceAll(strings.Join(documents, "\n---\n"), "namespace: shop", "namespace: live")))
	must.Succeed(t, err)
	for _, object := range objects {
		must.Succeed(t, apply(t, object, nil))
		if object.Object["status"] != nil {
			must.Succeed(t, apply(t, object, nil, "status"))
		}
	}
}

// proxyFor returns a kubeconfig whose requests must all be reads, and are made as a user if one is named.
func proxyFor(t *testing.T, user string) string {
	config := rest.CopyConfig(apiServer.Get(t).Config)
	config.Impersonate.UserName = user
	target, err := url.Parse(config.Host)
	must.Succeed(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	must.Succeed(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		listsAtOnce := !r.URL.Query().Has("limit") && !r.URL.Query().Has("watch") && !strings.Contains(r.URL.Path, "/configmaps/")
		if r.Method != http.MethodGet || strings.HasSuffix(r.URL.Path, "secrets") || strings.HasSuffix(r.URL.Path, "configmaps") || listsAtOnce {
			t.Errorf("import sent %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: server.URL}}, Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}}, CurrentContext: "c",
	}, path))
	return path
}

func TestAnAPIServerAcceptsWhatIsWritten(t *testing.T) {
	dryRun := []string{metav1.DryRunAll}
	for _, r := range []result{importDump(t, oddCluster()...), importWith(t, Options{From: []string{exampleDump}})} {
		var later []manifest.Object
		for _, object := range r.objects {
			if object.GetNamespace() == "" {
				must.Succeed(t, apply(t, object, nil))
				continue
			}
			later = append(later, object)
			// Admission judges only pods.
			if template, has, _ := unstructured.NestedMap(object.Object, "spec", "template"); has {
				pod := &unstructured.Unstructured{Object: template}
				maps.Copy(template, map[string]any{"apiVersion": "v1", "kind": "Pod"})
				pod.SetName(object.GetName())
				pod.SetNamespace(object.GetNamespace())
				later = append(later, pod)
			}
		}
		for _, object := range later {
			if err := apply(t, object, dryRun); err != nil {
				t.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
			}
		}
	}
}

func TestALiveCluster(t *testing.T) {
	const owned = "apps/v1 ReplicaSet api-5d8f"
	put(t, `{apiVersion: v1, kind: Namespace, metadata: {name: live}}`, poolNodes("w", "agentpool: work", "a", "b"), status("work 2 2 6"),
		deployment("api", 2), deployment("web", 4), hpa("web", cpuTarget, "desiredReplicas: 4, "+cpuUse("4", "70m")),
		pod("api-1", owned, "labels: {pod-template-hash: 5d8f}", `containers: [{name: app, image: canary, env: [{name: A, value: canary}], resources: {requests: {cpu: 700m}}}]`))

	t.Run("is read", func(t *testing.T) {
		r := importWith(t, Options{Kubeconfig: proxyFor(t, "")})
		same(t, "groups", r.groups(), []string{"work-a 1 1 3", "work-b 1 1 3"})
		same(t, "pods", r.Pods, 6)
		if !strings.Contains(r.files["manifests/workloads.yaml"], "700m") || !slices.Contains(r.setup, "set load of deployment web in live to 280m cpu") {
			t.Errorf("the pod's request or the HPA's load is missing: %v", r.files)
		}
		checkNoCanary(t, r)
	})

	t.Run("is read as far as the user may", func(t *testing.T) {
		o := Options{Kubeconfig: proxyFor(t, "guest"), Dir: t.TempDir(), Watch: time.Minute, Progress: io.Discard}
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "listing nodes") {
			t.Fatalf("without any rights, got %v", err)
		}
		const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: guest}"
		put(t, `{`+rbac+`, kind: ClusterRole, rules: [{apiGroups: [""], resources: [nodes, pods], verbs: [list]}]}`,
			`{`+rbac+`, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: guest}, subjects: [{kind: User, name: guest}]}`)
		var report *Report
		sandboxtest.Eventually(t, func() (err error) {
			report, err = Run(t.Context(), o)
			return err
		})
		r := readResult(t, report)
		if unread := r.noted("may not read"); !slices.Contains(unread, "deployments") || !slices.Contains(unread, "configmap kube-system/cluster-autoscaler-status") {
			t.Errorf("the unread are %v", unread)
		}
		same(t, "stand-ins", r.noted("run as Deployments"), []string{"Deployment live/api"})
		same(t, "not watched", r.noted("watch was refused"), []string{"pods"})
	})

	t.Run("is watched until an interrupt", testWatch)
}

// lines passes on each line of progress.
type lines chan string

func (l lines) Write(text []byte) (int, error) {
	l <- string(text)
	return len(text), nil
}

func testWatch(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	progress := make(lines, 100)
	o := Options{Kubeconfig: proxyFor(t, ""), Dir: t.TempDir(), Watch: time.Hour, Progress: progress}
	var report *Report
	var err error
	go func() {
		defer close(progress)
		report, err = Run(ctx, o)
	}()
	await := func(text string) {
		t.Helper()
		for line := range progress {
			if strings.Contains(line, text) {
				return
			}
		}
		t.Fatalf("it ended before %q, with %v", text, err)
	}
	await("Recording")
	put(t, deployment("api", 9))
	await("scale deployment api in live to 9")
	put(t, hpa("web", cpuTarget, "desiredReplicas: 4, "+cpuUse("4", "250m")))
	await("set load")
	put(t, controller("Job", "report", "", "restartPolicy: Never, "+app))
	await("job report")
	finished := fmt.Sprintf(`status: {phase: Succeeded, containerStatuses: [{name: app, state: {terminated: {exitCode: 0, startedAt: %q, finishedAt: %q}}}]}, spec: {`,
		"2026-01-01T10:00:00Z", "2026-01-01T10:01:30Z")
	put(t, strings.Replace(pod("report-1", "batch/v1 Job report", "labels: {batch.kubernetes.io/job-name: report}", "restartPolicy: Never, "+app), "spec: {", finished, 1))
	await("ran for 1m30s")
	interrupt()
	for line := range progress { // It is closed when Run has returned.
		t.Log(line)
	}
	must.Succeed(t, err)

	r := readResult(t, report)
	same(t, "steps", filter(r.steps, func(step string) bool { return !strings.HasPrefix(step, "wait") }),
		[]string{"scale deployment api in live to 9", "set load of deployment web in live to 1 cpu", "apply manifests/recorded/0001.yaml"})
	same(t, "the run time", objectAs[batchv1.Job](t, r, "Job report").Spec.Template.Labels["np.runDuration"], "1m30s")
}
