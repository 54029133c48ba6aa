package live

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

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
