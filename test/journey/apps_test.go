//go:build multipass

package journey

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// keeper counts its starts in a volume, and serves the count behind a LoadBalancer.
const keeper = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: keeper}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Service
metadata: {name: keeper}
spec: {type: LoadBalancer, selector: {app: keeper}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: keeper, labels: {app: keeper}}
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{name: data, persistentVolumeClaim: {claimName: keeper}}]
  containers:
  - name: keeper
    image: ` + testbed.Busybox + `
    command: [sh, -c, "printf + >>/data/starts && exec httpd -f -p 8080 -h /data"]
    volumeMounts: [{name: data, mountPath: /data}]
`

func (j *journey) appKeepsItsData(t *testing.T) {
	j.needOwnCluster(t)
	began := time.Now()
	j.startEmpty(t, unchanged)
	node := j.addNode(t)
	objects, err := manifest.Parse([]byte(keeper))
	must.Succeed(t, err)
	client, err := manifest.NewClient(j.cluster.Config)
	must.Succeed(t, err)

	for _, starts := range []string{"+", "++"} {
		j.askCluster(t, func(ctx context.Context) error { return client.Apply(ctx, objects...) })
		j.askCluster(t, func(ctx context.Context) error {
			address, err := j.cluster.TryAddress(ctx, metav1.NamespaceDefault, "keeper")
			if err != nil {
				return err
			}
			return testbed.Fetch(ctx, address+"/starts", "", starts)
		})
		j.askCluster(t, func(ctx context.Context) error { return client.Delete(ctx, objects[len(objects)-1]) })
	}
	if _, err := j.try(j.program(), "scale", group, "0"); !strings.Contains(fmt.Sprint(err), "claim default/keeper") {
		t.Errorf("want the node to stay for its claim, got %v", err)
	}
	j.askCluster(t, func(ctx context.Context) error { return client.Delete(ctx, objects...) })
	j.eventually(t, func() error {
		if answer := j.command(t, "why", "node/"+node); strings.Contains(answer, "claim default/keeper") {
			return errors.New(answer)
		}
		return nil
	})
	j.wantCached(t, testbed.Busybox, began)
}

// wantCached shows that a node has pulled the image through the host. Only on Linux does the journey have a cache of its own.
func (j *journey) wantCached(t *testing.T, image string, since time.Time) {
	var cache struct {
		Images []struct {
			Name  string
			Bytes int
			Used  time.Time
		}
	}
	must.Succeed(t, json.Unmarshal([]byte(j.command(t, "cache", "list", "-o", "json")), &cache))
	for _, cached := range cache.Images {
		if cached.Name == image && cached.Bytes > 100<<10 && cached.Used.After(since) {
			return
		}
	}
	t.Errorf("the cache lacks %s: %v", image, cache.Images)
}
