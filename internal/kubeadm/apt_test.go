//go:build linux

package kubeadm

import (
	_ "embed"
	"os/exec"
	"strings"
	"testing"
)

//go:embed testdata/signed-repository.sh
var signedRepository string

func TestAnExpiredSigningKeyIsTakenFromALaterVersion(t *testing.T) {
	for _, program := range []string{"apt-get", "curl", "gpg", "gpg-agent"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	add := func(prepare string) error {
		runner, _ := newGuest(t)
		_, err := runner.Run(t.Context(), "a", Script{
			Name: "apt", Body: signedRepository + prepare + `source apt.sh; add_repository "$PWD/etc/apt" >&2`,
			Files: map[string]string{"apt.sh": aptScript},
		})
		return err
	}
	if err := add(""); err != nil {
		t.Error(err)
	}
	if err := add("rm -r v1.36; "); err == nil || !strings.Contains(err.Error(), "no later version has it renewed") {
		t.Errorf("with no renewed key, got %v", err)
	}
}
