package masterkube

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"multipass-autoscaler/internal/base/statedir"
)

// contextEntry is what we added to the user's kubeconfig: a cluster, a user and a context of one name.
type contextEntry struct {
	File string `json:"file"`
	Name string `json:"name"`
	// CA tells our entries from any that took their name later.
	CA []byte `json:"ca"`
	// Previous was the file's current context before ours. Another file may define it.
	Previous string `json:"previous,omitempty"`
	// NewFile is true if there was no file before.
	NewFile bool `json:"newFile,omitempty"`
}

// access is how the host reaches the API server as its administrator.
type access struct {
	cluster *clientcmdapi.Cluster
	user    *clientcmdapi.AuthInfo
}

// planContext chooses the file that kubectl would write to, and a name that none of its files uses.
func planContext(cluster string, ca []byte) (*contextEntry, error) {
	rules := usersKubeconfigs()
	all, err := rules.Load()
	if err != nil {
		return nil, err
	}
	file, err := filepath.Abs(rules.GetDefaultFilename())
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() { // KUBECONFIG=/dev/null is a common way to have none.
		return nil, fmt.Errorf("%s is not a regular file", file)
	}
	entry := &contextEntry{File: file, Name: "multipass-" + cluster, CA: ca, NewFile: errors.Is(err, fs.ErrNotExist)}
	for n := 2; usesName(all, entry.Name); n++ {
		entry.Name = "multipass-" + cluster + "-" + strconv.Itoa(n)
	}
	if own, err := clientcmd.LoadFromFile(file); err == nil {
		entry.Previous = own.CurrentContext
	}
	return entry, nil
}

func usersKubeconfigs() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	return rules
}

// usersContextExists looks in every file that kubectl reads.
func usersContextExists(name string) bool {
	all, err := usersKubeconfigs().Load()
	return err == nil && all.Contexts[name] != nil
}

func usesName(config *clientcmdapi.Config, name string) bool {
	return config.Clusters[name] != nil || config.AuthInfos[name] != nil || config.Contexts[name] != nil
}

// displaced reports whether another cluster has taken our name.
func (e *contextEntry) displaced(config *clientcmdapi.Config) bool {
	if cluster := config.Clusters[e.Name]; cluster != nil {
		return !bytes.Equal(cluster.CertificateAuthorityData, e.CA)
	}
	return e.contextLeadsElsewhere(config)
}

func (e *contextEntry) contextLeadsElsewhere(config *clientcmdapi.Config) bool {
	context := config.Contexts[e.Name]
	return context != nil && context.Cluster != e.Name
}

// add writes the entries, or brings them up to date. Only a new context becomes the current one.
func (e *contextEntry) add(admin access) error {
	return e.edit(func(config *clientcmdapi.Config) error {
		if e.displaced(config) {
			return fmt.Errorf("%s now names another cluster", e.Name)
		}
		config.Clusters[e.Name], config.AuthInfos[e.Name] = admin.cluster, admin.user
		if config.Contexts[e.Name] == nil { // An existing one may have the user's namespace in it.
			config.Contexts[e.Name] = &clientcmdapi.Context{Cluster: e.Name, AuthInfo: e.Name}
			config.CurrentContext = e.Name
		}
		return nil
	})
}

// remove undoes add.
func (e *contextEntry) remove() error {
	if _, err := os.Stat(e.File); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return e.edit(func(config *clientcmdapi.Config) error {
		if e.displaced(config) {
			return nil
		}
		delete(config.Clusters, e.Name)
		delete(config.AuthInfos, e.Name)
		if e.contextLeadsElsewhere(config) {
			return nil
		}
		delete(config.Contexts, e.Name)
		if config.CurrentContext == e.Name {
			config.CurrentContext = ""
			if config.Contexts[e.Previous] != nil || usersContextExists(e.Previous) {
				config.CurrentContext = e.Previous
			}
		}
		return nil
	})
}

// edit changes the file in one step, under the lock that kubectl takes.
func (e *contextEntry) edit(change func(*clientcmdapi.Config) error) error {
	unlock, err := lockKubeconfig(e.File)
	if err != nil {
		return err
	}
	defer unlock()

	config, target := clientcmdapi.NewConfig(), e.File
	if resolved, err := filepath.EvalSymlinks(e.File); err == nil {
		target = resolved
		if config, err = clientcmd.LoadFromFile(target); err != nil {
			return err
		}
	}
	if err := change(config); err != nil {
		return err
	}
	if e.NewFile && len(config.Clusters)+len(config.AuthInfos)+len(config.Contexts) == 0 {
		return os.Remove(target)
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	return statedir.WriteFile(target, data)
}

func lockKubeconfig(file string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(file+".lock", os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another program is changing it; if none is, remove %s.lock", file)
	}
	if err != nil {
		return nil, err
	}
	return func() { os.Remove(lock.Name()) }, lock.Close()
}
