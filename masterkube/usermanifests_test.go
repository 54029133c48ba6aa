package masterkube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/test/must"
)

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func serveWidgets(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/widgets.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, widgets) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func newSetup(t *testing.T, configText string) *setup {
	cp := plane.Get(t)
	objects, err := manifest.NewClient(cp.Config)
	must.Succeed(t, err)
	return &setup{Cluster: newCluster(t, configText), record: &record{Format: recordFormat}, api: cp.Config, client: cp.Client, objects: objects}
}

func TestAFileCanUseAKindThatAURLDefines(t *testing.T) {
	s := newSetup(t, "")
	write(t, s.path("mine.yaml"), "{apiVersion: example.test/v1, kind: Widget, metadata: {name: mine}}")
	var err error
	s.manifests, err = manifest.ReadSources(t.Context(), []string{serveWidgets(t) + "/widgets.yaml", s.path("mine.yaml")})
	must.Succeed(t, err)
	_, err = s.applyManifests(t.Context())
	must.Succeed(t, err)
	must.Succeed(t, s.client.Discovery().RESTClient().Get().AbsPath("/apis/example.test/v1/namespaces/default/widgets/mine").Do(t.Context()).Error())
}

func TestAMisspeltFieldFailsWithoutRetries(t *testing.T) {
	s := newSetup(t, "")
	var err error
	s.manifests, err = manifest.Parse([]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, dta: {}}"))
	must.Succeed(t, err)
	_, err = s.applyManifests(t.Context())
	wantError(t, err, "applying ConfigMap typo")
	if _, err := s.client.CoreV1().ConfigMaps("default").Get(t.Context(), "typo", metav1.GetOptions{}); err == nil {
		t.Error("it was applied")
	}
}

func TestAnEmptyManifestIsRefused(t *testing.T) {
	path := newCluster(t, "").path("empty.yaml")
	write(t, path, "# to do\n")
	_, err := manifest.ReadSources(t.Context(), []string{path})
	wantError(t, err, "manifests[0]: it holds no objects")
}

func TestAFailedDownloadDoesNotShowTheURLsToken(t *testing.T) {
	_, err := manifest.ReadSources(t.Context(), []string{serveWidgets(t) + "/missing.yaml?token=hunter2"})
	wantError(t, err, "answered 404 Not Found")
	if strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}
