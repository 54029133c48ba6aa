//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

// tokenWatch learns every join token that the provider issues.
type tokenWatch struct {
	cluster *testbed.Cluster
	mu      sync.Mutex
	secrets map[string]bool
}

func issued(secret *corev1.Secret) bool {
	return strings.HasPrefix(string(secret.Data[bootstrapapi.BootstrapTokenDescriptionKey]), "multipass-autoscaler")
}

func watchTokens(t *testing.T, cluster *testbed.Cluster) *tokenWatch {
	w := &tokenWatch{cluster: cluster, secrets: map[string]bool{}}
	factory := informers.NewSharedInformerFactory(cluster.Client, 0)
	_, err := factory.Core().V1().Secrets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if secret := object.(*corev1.Secret); issued(secret) {
			w.secrets[string(secret.Data[bootstrapapi.BootstrapTokenSecretKey])] = true
		}
	}})
	must.Succeed(t, err)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	return w
}

// live names the provider's tokens that still work.
func (w *tokenWatch) live(t *testing.T) (names []string) {
	list, err := w.cluster.Client.CoreV1().Secrets(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{})
	must.Succeed(t, err)
	for _, secret := range list.Items {
		if issued(&secret) {
			names = append(names, secret.Name)
		}
	}
	return names
}

func (w *tokenWatch) absentFrom(t *testing.T, where, text string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.secrets) == 0 {
		t.Fatal("no token was seen, so none can be looked for")
	}
	for secret := range w.secrets {
		if strings.Contains(text, secret) {
			t.Errorf("a token is in %s", where)
		}
	}
}

func (c *servedCluster) guestsKeepNoToken(t *testing.T) {
	for _, node := range c.Nodes(t, marks.GroupLabel) {
		c.tokens.absentFrom(t, node.Name, host.Shell(t, node.Name, `journalctl --no-pager
			cat /var/lib/cloud/instance/user-data.txt
			find /home /root /tmp /etc/kubernetes /var/log -type f ! -name '*.journal' -exec cat {} +`))
	}
}

func (c *servedCluster) hostKeepsNoToken(t *testing.T) {
	c.tokens.absentFrom(t, "a command line", fmt.Sprint(host.Commands()))
	for _, run := range c.runs {
		c.tokens.absentFrom(t, "the provider's log", run.Log())
	}
	must.Succeed(t, filepath.WalkDir(c.cli.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v", path, err)
		}
		content, err := os.ReadFile(path)
		c.tokens.absentFrom(t, path, string(content))
		return err
	}))
}
