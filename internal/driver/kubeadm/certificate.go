package kubeadm

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"multipass-autoscaler/provider"
)

// certify asks for a kubelet's certificate as that would, with no right but the token's, and returns it with its key.
//
// A kubelet that starts without one is refused its first lists, and backs off for seconds. If it gets a pod before it
// has listed the Services, that pod fails, and is tried again only 10 to 15 s later.
func (c *Cluster) certify(ctx context.Context, vm string, token provider.Secret) (provider.Secret, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeouts.Glance())
	defer cancel()
	key, request, err := kubeletRequest(vm)
	if err != nil {
		return "", err
	}
	asVM := rest.AnonymousClientConfig(c.api)
	asVM.BearerToken = string(token)
	client, err := certificatesclient.NewForConfig(asVM)
	if err != nil {
		return "", err
	}
	requests, filed := client.CertificateSigningRequests(), &certificatesv1.CertificateSigningRequest{}
	err = awaitController(ctx, func(ctx context.Context) (bool, error) {
		if filed.Name != "" {
			filed, err = requests.Get(ctx, filed.Name, metav1.GetOptions{})
		} else if filed, err = requests.Create(ctx, request, metav1.CreateOptions{}); apierrors.IsUnauthorized(err) {
			return false, nil // The API server has yet to learn of the token.
		}
		return err == nil && len(filed.Status.Certificate) > 0, err
	})
	if err != nil {
		return "", fmt.Errorf("waiting for the cluster to sign one: %w", err)
	}
	return provider.Secret(append(filed.Status.Certificate, key...)), nil
}

func kubeletRequest(node string) (keyPEM []byte, request *certificatesv1.CertificateSigningRequest, err error) {
	keyPEM, err = keyutil.MakeEllipticPrivateKeyPEM()
	key, parseErr := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err := errors.Join(err, parseErr); err != nil {
		return nil, nil, err
	}
	unsigned, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	return keyPEM, &certificatesv1.CertificateSigningRequest{
		GenerateName: "csr-",
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    unsigned,
			SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}, err
}
