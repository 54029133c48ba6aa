package kubeadm

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/golang/glog"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/provider"
)

// joinGroup is the one that kubeadm's RBAC lets join.
const joinGroup = "system:bootstrappers:kubeadm:default-node-token"

// Invite implements provider.Cluster.
func (c *Cluster) Invite(ctx context.Context, vm string) (provider.Invitation, error) {
	invitation, err := c.InviteByToken(ctx, vm)
	if err != nil {
		return invitation, err
	}
	if invitation.Certificate, err = c.certify(ctx, vm, invitation.Token); err != nil {
		glog.Warningf("%s: its kubelet will have to ask for a certificate by itself, which is slower: %v", vm, err)
	}
	return invitation, ctx.Err()
}

// InviteByToken is Invite with no Certificate. It returns once the token works: kubeadm would wait 5 s before it looked again.
func (c *Cluster) InviteByToken(ctx context.Context, vm string) (provider.Invitation, error) {
	token, err := c.token(ctx, vm)
	if err != nil {
		return provider.Invitation{}, err
	}
	id, _, _ := strings.Cut(token, ".")
	info, err := c.signedClusterInfo(ctx, id)
	if err != nil {
		return provider.Invitation{}, err
	}
	invitation, err := discover(info.Data[bootstrapapi.KubeConfigKey])
	if err != nil {
		return provider.Invitation{}, fmt.Errorf("reading the ConfigMap kube-public/cluster-info: %w", err)
	}
	invitation.Token = provider.Secret(token)
	if endpoint := c.settings.Endpoint; endpoint != "" {
		invitation.Endpoint = endpoint
	}
	if hash := c.settings.CACertHash; hash != "" {
		invitation.CACertHashes = []string{hash}
	}
	return invitation, nil
}

// Revoke leaves alone a token that the user supplied.
func (c *Cluster) Revoke(ctx context.Context, vm string) error {
	return nodes.IgnoreNotFound(c.Client.CoreV1().Secrets(metav1.NamespaceSystem).
		Delete(ctx, bootstraputil.BootstrapTokenSecretName(tokenID(vm)), metav1.DeleteOptions{}))
}

// tokenID follows from the VM's name, so that nothing about a token needs to be stored.
func tokenID(vm string) string {
	sum := sha256.Sum256([]byte(vm))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[:bootstrapapi.BootstrapTokenIDBytes]
}

func (c *Cluster) token(ctx context.Context, vm string) (string, error) {
	path := c.settings.TokenFile
	if path == "" {
		return c.issueToken(ctx, vm)
	}
	content, err := os.ReadFile(path) //nolint:gosec // the user names the file
	if err != nil {
		return "", fmt.Errorf("reading kubeadm.tokenFile: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if !bootstraputil.IsValidBootstrapToken(token) {
		return "", fmt.Errorf("kubeadm.tokenFile: %s does not hold a token as 'kubeadm token create' prints one", path)
	}
	return token, nil
}

func (c *Cluster) issueToken(ctx context.Context, vm string) (string, error) {
	random, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return "", err
	}
	// It can be issued before the VM boots, and must outlast that and the join.
	id, lifetime := tokenID(vm), 3*c.timeouts.Boot()
	_, password, _ := strings.Cut(random, ".")
	secret := &corev1.Secret{
		Name: bootstraputil.BootstrapTokenSecretName(id),
		Type: bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenIDKey:               id,
			bootstrapapi.BootstrapTokenSecretKey:           password,
			bootstrapapi.BootstrapTokenDescriptionKey:      "multipass-autoscaler: lets " + vm + " join",
			bootstrapapi.BootstrapTokenExpirationKey:       time.Now().Add(lifetime).UTC().Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenUsageSigningKey:     "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      joinGroup,
		},
	}
	secrets := c.Client.CoreV1().Secrets(metav1.NamespaceSystem)
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		// A join from before a restart may still be using it, so it is only given more time.
		var earlier *corev1.Secret
		if earlier, err = secrets.Get(ctx, secret.Name, metav1.GetOptions{}); err == nil {
			password = string(earlier.Data[bootstrapapi.BootstrapTokenSecretKey])
			secret.StringData[bootstrapapi.BootstrapTokenSecretKey] = password
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
	}
	return bootstraputil.TokenFromIDAndSecret(id, password), err
}

func (c *Cluster) signedClusterInfo(ctx context.Context, id string) (info *corev1.ConfigMap, err error) {
	err = awaitController(ctx, func(ctx context.Context) (bool, error) {
		info, err = c.Client.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, bootstrapapi.ConfigMapClusterInfo, metav1.GetOptions{})
		return err == nil && info.Data[bootstrapapi.JWSSignatureKeyPrefix+id] != "", err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("this is not a kubeadm cluster: %w", err)
	case wait.Interrupted(err):
		return nil, errors.New("the cluster has not signed cluster-info for the token; " +
			"check that the token has not expired, and that kube-controller-manager runs")
	}
	return info, err
}

// awaitController polls for what a controller does, which usually takes milliseconds.
func awaitController(ctx context.Context, done wait.ConditionWithContextFunc) error {
	pace := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.3, Cap: time.Second, Steps: math.MaxInt32}
	return pace.DelayFunc().Until(ctx, true, false, done)
}

// discover reads the endpoint and the CA's fingerprints from the cluster's public kubeconfig.
func discover(kubeconfig string) (provider.Invitation, error) {
	public, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil {
		return provider.Invitation{}, err
	}
	for _, cluster := range public.Clusters {
		server, urlErr := url.Parse(cluster.Server)
		authorities, certErr := cert.ParseCertsPEM(cluster.CertificateAuthorityData)
		if err := errors.Join(urlErr, certErr); err != nil {
			return provider.Invitation{}, err
		}
		invitation := provider.Invitation{Endpoint: server.Host}
		for _, authority := range authorities {
			invitation.CACertHashes = append(invitation.CACertHashes, fmt.Sprintf("sha256:%x", sha256.Sum256(authority.RawSubjectPublicKeyInfo)))
		}
		return invitation, nil
	}
	return provider.Invitation{}, errors.New("it names no cluster")
}
