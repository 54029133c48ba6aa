package kubeadm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/nodes"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/test/must"
)

var plane = sandboxtest.Shared{Controllers: true}

func TestMain(m *testing.M) {
	defer plane.Stop()
	m.Run()
}

func connect(t *testing.T, settings config.Kubeadm) *Cluster {
	t.Helper()
	api, err := nodes.RESTConfig(plane.Get(t).Kubeconfig, "")
	must.Succeed(t, err)
	cluster, err := Connect(t.Context(), api, settings, config.Default().Multipass.Timeouts)
	must.Succeed(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func TestATokenWorksUntilItIsRevoked(t *testing.T) {
	cluster := connect(t, config.Kubeadm{})
	invitation, err := cluster.InviteByToken(t.Context(), "vm-1")
	must.Succeed(t, err)
	again, err := cluster.InviteByToken(t.Context(), "vm-1")
	must.Succeed(t, err)
	other, err := cluster.InviteByToken(t.Context(), "vm-2")
	must.Succeed(t, err)
	if again.Token != invitation.Token || other.Token == invitation.Token {
		t.Error("a VM must keep its own token")
	}
	if "https://"+invitation.Endpoint != plane.Get(t).Config.Host || len(invitation.CACertHashes) == 0 {
		t.Errorf("got %+v", invitation)
	}
	if printed := fmt.Sprintf("%v %+v %#v", invitation, invitation, invitation); strings.Contains(printed, string(invitation.Token)) {
		t.Error("the token can be printed by accident")
	}

	asVM := rest.AnonymousClientConfig(plane.Get(t).Config)
	asVM.BearerToken = string(invitation.Token)
	useToken := func() error { _, err := kubernetes.NewForConfigOrDie(asVM).Discovery().ServerGroups(); return err }
	sandboxtest.Eventually(t, useToken)
	must.Succeed(t, cluster.Revoke(t.Context(), "vm-1"))
	must.Succeed(t, cluster.Revoke(t.Context(), "vm-1"))
	sandboxtest.Eventually(t, func() error {
		if useToken() == nil {
			return fmt.Errorf("the token of %s still works", "vm-1")
		}
		return nil
	})

	tokenFile := filepath.Join(t.TempDir(), "token")
	must.Succeed(t, os.WriteFile(tokenFile, []byte("\ufeff"+string(other.Token)+"\r\n"), 0o600))
	explicit := connect(t, config.Kubeadm{TokenFile: tokenFile, Endpoint: "api.test:443", CACertHash: "sha256:00"})
	got, err := explicit.InviteByToken(t.Context(), "vm-3")
	must.Succeed(t, err)
	if diff := cmp.Diff(provider.Invitation{Endpoint: "api.test:443", CACertHashes: []string{"sha256:00"}, Token: other.Token}, got); diff != "" {
		t.Error(diff)
	}
	must.Succeed(t, os.WriteFile(tokenFile, []byte("hunter2"), 0o600))
	if _, err := explicit.InviteByToken(t.Context(), "vm-3"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAKubeletIsLeftToAskForItsCertificateIfTheClusterGivesUsNone(t *testing.T) {
	// This control plane grants join tokens no rights.
	invitation, err := connect(t, config.Kubeadm{}).Invite(t.Context(), "vm-4")
	if err != nil || invitation.Token == "" || invitation.Certificate != "" {
		t.Errorf("got a token: %t, a certificate: %t, and %v", invitation.Token != "", invitation.Certificate != "", err)
	}
}
