package live

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/tools/importer/snapshot"
	"multipass-autoscaler/test/must"
)

func TestTheClientCannotWrite(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a %s request arrived", r.Method) }))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	must.Succeed(t, err)
	if err := cluster.client.CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}); err == nil || !strings.Contains(err.Error(), "only reads") {
		t.Fatalf("got %v", err)
	}
}

func TestAWatchGoesOnAfterItsVersionHasExpired(t *testing.T) {
	const deployment = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "resourceVersion": "9"},
		"spec": {"replicas": %d, "selector": {"matchLabels": {"app": "web"}}, "template": {"spec": {"containers": [{"name": "app"}]}}}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Query().Get("resourceVersion") {
		case "1":
			fmt.Fprint(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
		case "":
			fmt.Fprintf(w, `{"apiVersion": "apps/v1", "kind": "DeploymentList", "metadata": {"resourceVersion": "8"}, "items": [`+deployment+`]}`, 2)
		case "8":
			fmt.Fprintf(w, `{"type": "MODIFIED", "object": `+deployment+`}`, 3)
		}
	}))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	must.Succeed(t, err)
	cluster.versions[snapshot.KindDeployment] = "1"

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var replicas []int32
	missed := cluster.Watch(ctx, func(change Change) {
		if replicas = append(replicas, change.Value.(*snapshot.Controller).Replicas); len(replicas) == 2 {
			stop()
		}
	})
	if !slices.Equal(replicas, []int32{2, 3}) || !slices.Equal(missed, []string{"deployments"}) {
		t.Errorf("saw %v, and may have missed %v", replicas, missed)
	}
}
