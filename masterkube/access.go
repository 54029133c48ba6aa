package masterkube

import (
	"errors"
	"net/netip"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const apiServerPort = 6443

// access is how the host reaches the API server as its administrator.
type access struct {
	cluster *clientcmdapi.Cluster
	user    *clientcmdapi.AuthInfo
}

// parseAccess takes the certificates, and nothing else, from the guest's admin.conf. The host does
// not know the endpoint's name, so it goes by the address.
func parseAccess(adminConf []byte, address netip.Addr) (access, error) {
	// A parser's error could quote the key.
	unusable := errors.New("the control plane's /etc/kubernetes/admin.conf is not as kubeadm writes it")
	conf, err := clientcmd.Load(adminConf)
	if err != nil || conf.Contexts[conf.CurrentContext] == nil {
		return access{}, unusable
	}
	current := conf.Contexts[conf.CurrentContext]
	cluster, user := conf.Clusters[current.Cluster], conf.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return access{}, unusable
	}
	return access{
		cluster: &clientcmdapi.Cluster{
			Server:                   "https://" + netip.AddrPortFrom(address, apiServerPort).String(),
			CertificateAuthorityData: cluster.CertificateAuthorityData,
		},
		user: &clientcmdapi.AuthInfo{ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData},
	}, nil
}

// kubeconfig has one cluster, user and context, all of the given name.
func (a access) kubeconfig(name string) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: a.cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: a.user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
