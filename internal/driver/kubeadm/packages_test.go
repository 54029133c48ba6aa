//go:build linux

package kubeadm

import (
	_ "embed"
	"os/exec"
	"strings"
	"testing"

	"multipass-autoscaler/internal/driver/guest"
)

//go:embed testdata/signed-repository.sh
var signedRepository string

// fetchPackages returns what the fetched packages hold, after a command has changed the repository.
func fetchPackages(t *testing.T, version, change string) (string, error) {
	for _, program := range []string{"dpkg", "curl", "gpg", "gpgv", "gpg-agent"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	pool, _ := newGuest(t)
	output, err := pool.Run(t.Context(), "a", guest.Script{
		Name: "packages", Body: signedRepository + change + "\nsource packages.sh; fetch_packages; cat ./*.deb",
		Env: map[string]string{"VERSION": version}, Files: script("install", "packages.sh").Files,
	})
	return string(output), err
}

func TestPackagesComeFromARepositoryWhoseKeyHasExpired(t *testing.T) {
	for version, release := range map[string]string{"1.34": "1.34.10", "1.34.1": "1.34.1", "1.34.77": "1.34.10"} {
		want := strings.ReplaceAll("kubeadm @\nkubectl @\nkubelet @\nkubernetes-cni 1.7.1-1.1\n", "@", release+"-1.1")
		if got, err := fetchPackages(t, version, ""); got != want || err != nil {
			t.Errorf("%s: got %q, %v", version, got, err)
		}
	}
}

const signApart = `rm repository/InRelease; "${long_ago[@]}" --detach-sign --output repository/Release.gpg repository/Release`

func TestAMirrorMayKeepItsSignatureInAFileOfItsOwn(t *testing.T) {
	if got, err := fetchPackages(t, "1.34", signApart); !strings.Contains(got, "kubeadm 1.34.10") || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPackagesThatWereNotSignedAreRefused(t *testing.T) {
	const unsigned, changed = "Release is not signed by the Release.key", "is not the file that was signed"
	for change, want := range map[string]string{
		"echo | tee -a repository/*/kubelet_* >&2":                 "kubelet_1.34.10-1.1.deb " + changed,
		"echo >>repository/Packages.gz":                            "Packages.gz " + changed,
		"sed -i 's/ 0 Packages/ 1 Packages/' repository/InRelease": unsigned,
		"cp repository/Release repository/InRelease":               unsigned,
		"echo '<html>Sign in</html>' >repository/Release.key":      unsigned,
		signApart + "; echo >>repository/Release":                  unsigned,
		"rm repository/InRelease":                                  "cannot fetch",
		"MINOR=1.35 VERSION=1.35":                                  "has no kubeadm 1.35",
		`"${long_ago[@]}" --quick-generate-key Other ed25519 sign; gpg --armor --export Other >repository/Release.key`: unsigned,
	} {
		if _, err := fetchPackages(t, "1.34", change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %s: got %v, want %q", change, err, want)
		}
	}
}
