package masterkube

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"multipass-autoscaler/test/must"
)

// theirKubeconfig has a relative path, a plug-in, and a context with the name that we would take.
const theirKubeconfig = `apiVersion: v1
kind: Config
current-context: work
clusters:
- {name: work, cluster: {server: "https://work.test", certificate-authority: certs/ca.crt}}
users:
- {name: work, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, interactiveMode: Never}}}
contexts:
- {name: work, context: {cluster: work, user: work, namespace: shop}}
- {name: multipass-dev, context: {cluster: work, user: work}}
`

func useKubeconfig(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), ".kube", "config")
	t.Setenv("KUBECONFIG", path)
	if content != "" {
		write(t, path, content)
	}
	return path
}

func accessAt(server, ca string) access {
	return access{&clientcmdapi.Cluster{Server: server, CertificateAuthorityData: []byte(ca)}, &clientcmdapi.AuthInfo{ClientKeyData: []byte("key")}}
}

func addOurs(t *testing.T) *contextEntry {
	t.Helper()
	entry, err := planContext("dev", []byte("ours"))
	must.Succeed(t, err)
	must.Succeed(t, entry.add(accessAt("https://first.test", "ours")))
	return entry
}

func load(t *testing.T, path string) *clientcmdapi.Config {
	t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	must.Succeed(t, err)
	return config
}

func TestOurContextComesAndGoesWithoutATrace(t *testing.T) {
	path := useKubeconfig(t, theirKubeconfig)
	must.Succeed(t, os.Chmod(path, 0o644))
	before := load(t, path)

	entry := addOurs(t)
	if got := load(t, path); got.CurrentContext != "multipass-dev-2" || got.Clusters["multipass-dev-2"].Server != "https://first.test" {
		t.Errorf("after adding: %+v", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("others can read the key: %v, %v", info.Mode(), err)
	}

	must.Succeed(t, entry.remove())
	if diff := cmp.Diff(before, load(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestANewAddressKeepsTheUsersChoices(t *testing.T) {
	path := useKubeconfig(t, theirKubeconfig)
	entry := addOurs(t)
	config := load(t, path)
	config.CurrentContext, config.Contexts[entry.Name].Namespace = "multipass-dev", "mine"
	must.Succeed(t, clientcmd.WriteToFile(*config, path))

	must.Succeed(t, entry.add(accessAt("https://second.test", "ours")))
	config.Clusters[entry.Name].Server = "https://second.test"
	if diff := cmp.Diff(config, load(t, path)); diff != "" {
		t.Error(diff)
	}
	must.Succeed(t, entry.remove())
	if got := load(t, path).CurrentContext; got != "multipass-dev" {
		t.Errorf("the current context is %q", got)
	}
}

func TestAKubeconfigThatWeMadeGoesAgain(t *testing.T) {
	path := useKubeconfig(t, "")
	must.Succeed(t, addOurs(t).remove())
	if files := filesIn(t, filepath.Dir(path)); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestAnotherClusterUnderOurNameIsLeftAlone(t *testing.T) {
	path := useKubeconfig(t, "")
	entry := addOurs(t)
	config := load(t, path)
	config.Clusters[entry.Name] = accessAt("https://other.test", "theirs").cluster
	must.Succeed(t, clientcmd.WriteToFile(*config, path))
	before := load(t, path)

	wantError(t, entry.add(accessAt("https://second.test", "ours")), "now names another cluster")
	must.Succeed(t, entry.remove())
	if diff := cmp.Diff(before, load(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestAContextThatLeadsElsewhereIsLeftAlone(t *testing.T) {
	path := useKubeconfig(t, "")
	entry := addOurs(t)
	config := load(t, path)
	config.Contexts[entry.Name] = &clientcmdapi.Context{Cluster: "work", AuthInfo: "work"}
	must.Succeed(t, clientcmd.WriteToFile(*config, path))
	must.Succeed(t, entry.remove())
	if got := load(t, path); got.Contexts[entry.Name] == nil || len(got.Clusters)+len(got.AuthInfos) > 0 {
		t.Errorf("want only the context left, got %+v", got)
	}

	write(t, path, `
users: [{name: multipass-dev, user: {token: theirs}}]
contexts: [{name: multipass-dev, context: {cluster: work, user: multipass-dev}}]`)
	before := load(t, path)
	wantError(t, entry.add(accessAt("https://second.test", "ours")), "now names another cluster")
	must.Succeed(t, entry.remove())
	if diff := cmp.Diff(before, load(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestACurrentContextFromAnotherFileComesBack(t *testing.T) {
	second := useKubeconfig(t, theirKubeconfig)
	for _, current := range []string{"multipass-dev", ""} {
		first := useKubeconfig(t, "current-context: "+current)
		t.Setenv("KUBECONFIG", first+string(filepath.ListSeparator)+second)
		must.Succeed(t, addOurs(t).remove())
		if got := load(t, first).CurrentContext; got != current {
			t.Errorf("the first file's current context went from %q to %q", current, got)
		}
	}
}

func TestALinkedKubeconfigStaysALink(t *testing.T) {
	target := useKubeconfig(t, theirKubeconfig)
	link := filepath.Join(t.TempDir(), "config")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	t.Setenv("KUBECONFIG", link)
	if name := addOurs(t).Name; load(t, target).Contexts[name] == nil {
		t.Error("the link was replaced")
	}
}

func TestABrokenOrLockedKubeconfigIsNotWritten(t *testing.T) {
	path := useKubeconfig(t, theirKubeconfig)
	entry := addOurs(t)
	write(t, path, "clusters: [")
	wantError(t, entry.add(accessAt("https://second.test", "ours")), "yaml")
	write(t, path+".lock", "")
	wantError(t, entry.remove(), "another program is changing it")
	if got, _ := os.ReadFile(path); string(got) != "clusters: [" {
		t.Errorf("it is now %q", got)
	}
}

func TestTheNullDeviceTakesNoContext(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	_, err := planContext("dev", nil)
	wantError(t, err, "is not a regular file")
}
