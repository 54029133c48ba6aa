package kubeadm

import (
	"errors"
	"net"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// hostKubeconfig takes the certificates, and nothing else, from the guest's admin.conf. The host does not know
// the endpoint's name, so it goes by the address. The cluster, the user and the context all have the given name.
func hostKubeconfig(adminConf []byte, name, address string) ([]byte, error) {
	// A parser's error could quote the key.
	unusable := errors.New("the control plane's /etc/kubernetes/admin.conf is not as kubeadm writes it")
	conf, err := clientcmd.Load(adminConf)
	if err != nil || conf.Contexts[conf.CurrentContext] == nil {
		return nil, unusable
	}
	current := conf.Contexts[conf.CurrentContext]
	cluster, user := conf.Clusters[current.Cluster], conf.AuthInfos[current.AuthInfo]
	if cluster == nil || user == nil {
		return nil, unusable
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: "https://" + net.JoinHostPort(address, APIServerPort), CertificateAuthorityData: cluster.CertificateAuthorityData,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
