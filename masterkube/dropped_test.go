package masterkube

import (
	"strings"
	"testing"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/masterkube/progress"
	"multipass-autoscaler/test/must"
)

// warningsOf returns what work warns of.
func warningsOf(s *setup, work func()) string {
	var warnings strings.Builder
	s.Report = func(event progress.Event) {
		if event.Kind == progress.Warning {
			warnings.WriteString(event.Text)
		}
	}
	work()
	return warnings.String()
}

func TestObjectsThatLeaveTheManifestsAreNamedOnce(t *testing.T) {
	s := &setup{Cluster: newCluster(t, "")}
	must.Succeed(t, s.claim())
	up := func(documents string) string {
		var err error
		s.record, err = s.readRecord()
		must.Succeed(t, err)
		s.manifests, err = manifest.Parse([]byte(documents))
		must.Succeed(t, err)
		return warningsOf(s, func() { must.Succeed(t, s.noteManifests()) })
	}
	const kept = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept, namespace: default}\n"
	up("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept}\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: shop}\n")
	if got := up(kept); !strings.HasSuffix(got, "them:\n     deployment.apps/web -n shop") {
		t.Errorf("the warning is %q", got)
	}
	if got := up(kept); got != "" {
		t.Errorf("the second warning is %q", got)
	}
}

func TestANewProxyIsSaidNotToReachTheControlPlane(t *testing.T) {
	s := &setup{Cluster: newCluster(t, ""), record: &record{}}
	for range 2 {
		if got := warningsOf(s, s.noteDownloads); got != "" {
			t.Errorf("with no change, the warning is %q", got)
		}
	}
	s.Config.Proxy.HTTPS = "http://proxy.test:3128"
	if got := warningsOf(s, s.noteDownloads); !strings.Contains(got, "new VMs only") {
		t.Errorf("the warning is %q", got)
	}
}
