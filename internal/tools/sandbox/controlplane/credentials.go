package controlplane

import (
	"context"
	"crypto/rand"
	"net"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"multipass-autoscaler/internal/base/statedir"
)

// The files in the control plane's directory, where its programs run.
const (
	certificateFile = "apiserver.crt"
	keyFile         = "apiserver.key"
	signingKeyFile  = "service-account.key"
	tokenFile       = "tokens.csv"
	kubeconfigFile  = "kubeconfig"
)

const contextName = "sandbox"

// writeCredentials makes every key and token afresh, and returns the admin's.
func writeCredentials(dir string, address *net.TCPAddr) (*rest.Config, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(address.IP.String(), nil, nil)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	admin := &rest.Config{Host: "https://" + address.String(), BearerToken: rand.Text(), QPS: -1}
	admin.CAData = certificate
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{contextName: clusterOf(admin)},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: admin.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: contextName, AuthInfo: "admin"}},
		CurrentContext: contextName,
	})
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{
		certificateFile: certificate,
		keyFile:         key,
		signingKeyFile:  signingKey,
		tokenFile:       []byte(admin.BearerToken + ",admin,admin,system:masters\n"),
		kubeconfigFile:  kubeconfig,
	} {
		if err := statedir.WriteFile(filepath.Join(dir, name), content); err != nil {
			return nil, err
		}
	}
	return admin, nil
}

// publishClusterInfo leaves what kubeadm init would for a joining node to discover.
func (c *ControlPlane) publishClusterInfo(ctx context.Context) error {
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{"": clusterOf(c.Config)}})
	if err != nil {
		return err
	}
	_, err = c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Create(ctx, &corev1.ConfigMap{
		Name: bootstrapapi.ConfigMapClusterInfo,
		Data: map[string]string{bootstrapapi.KubeConfigKey: string(kubeconfig)},
	}, metav1.CreateOptions{})
	return err
}

func clusterOf(config *rest.Config) *clientcmdapi.Cluster {
	return &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}
}
