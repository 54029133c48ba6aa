//go:build e2e && linux

package rig_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"multipass-autoscaler/test/rig"
)

func TestCopiesKeepTheDiskAndGetANewName(t *testing.T) {
	launch(t, "source", "runcmd: [hostname >>/root/ran]")
	machineID := asRoot(t, "source", "cat /etc/machine-id; systemd-run --quiet --on-active=1ms --timer-property=AccuracySec=1ms --no-block poweroff")
	awaitState(t, "source", "Stopped")

	succeed(t, "", "clone", "source", "--name", "clone")
	succeed(t, "", "set", "local.clone.disk=8G")
	succeed(t, "", "set", "local.clone.memory=2G")
	succeed(t, "", "start", "clone")
	got := asRoot(t, "clone", `cloud-init status --wait >/dev/null
		echo $(cat /etc/machine-id /root/ran; free -m | awk '/^Mem/ {print $2}'; df -BG --output=size / | tail -1)`)
	if want := machineID + " source clone 1966 8G"; got != want {
		t.Errorf("the clone says %q, want %q", got, want)
	}

	check(t, theRig.SaveImage("source", "prepared"))
	succeed(t, "", "launch", "--name", "launched", "prepared")
	if got := asRoot(t, "launched", "echo $(hostname; cat /root/ran)"); got != "launched source" {
		t.Errorf("the guest from the saved image says %q", got)
	}
}

func TestAddressesStayUntilTheyAreMoved(t *testing.T) {
	launch(t, "a", "")
	reboot := func() netip.Addr {
		check(t, theRig.CutPower("a"))
		succeed(t, "", "start", "a")
		cmd, err := theRig.GuestCommand(t.Context(), "a", "sh", "-c", "curl -fsS "+rig.Mirror+"/v2/ && hostname -I")
		check(t, err)
		output, err := cmd.Output()
		check(t, err)
		return netip.MustParseAddr(strings.TrimSpace(string(output)))
	}
	first, bridge := reboot(), theRig.Bridge()
	if again := reboot(); again != first {
		t.Errorf("the address went from %s to %s by itself", first, again)
	}
	check(t, theRig.Renumber())
	if renumbered := reboot(); renumbered == first {
		t.Errorf("the address is still %s", first)
	}
	check(t, theRig.MoveSubnet())
	if moved := reboot(); theRig.Bridge() == bridge || !netip.PrefixFrom(theRig.Bridge(), 24).Contains(moved) {
		t.Errorf("the bridge went from %s to %s, and the guest to %s", bridge, theRig.Bridge(), moved)
	}
}

func TestStockImageNeedsTheMirror(t *testing.T) {
	launch(t, "a", "")
	if got := asRoot(t, "a", "command -v containerd kubeadm || apt-cache search --names-only containerd"); got != "" {
		t.Errorf("without a mirror the guest finds %q", got)
	}
	routes, err := os.ReadFile("/proc/net/route")
	check(t, err)
	if strings.Count(string(routes), "\n") != 2 {
		t.Errorf("the rig has routes beside the bridge's:\n%s", routes)
	}
}

func TestContainerdInstallsAndTakesImages(t *testing.T) {
	// Any static program will do for an image; this one says that it is outside a rig.
	check(t, theRig.AddImage("example.test/pulled:1", rig.Multipass))
	var archive strings.Builder
	check(t, theRig.WriteImage(&archive, "example.test/imported:1", rig.Multipass))

	for mirror, version := range map[rig.Archive]string{rig.Containerd1: " 1.6.", rig.Containerd2: " 2.2."} {
		t.Run(filepath.Base(string(mirror)), func(t *testing.T) {
			launch(t, "a", "{apt: {primary: [{arches: [default], uri: '"+string(mirror)+"'}]}, packages: [containerd]}")
			succeed(t, archive.String(), "transfer", "-", "a:image.tar")
			got := asRoot(t, "a", `containerd --version
				mkdir -p hosts/example.test
				echo '[host."`+rig.Mirror+`"]' >hosts/example.test/hosts.toml
				ctr images pull --hosts-dir "$PWD/hosts" example.test/pulled:1 >&2
				ctr images import image.tar >&2
				for name in pulled imported; do
					mkdir $name && ctr images mount example.test/$name:1 "$PWD/$name" >&2
					chroot $name /bin/wget -T 60 -qO- `+rig.Mirror+`/v2/
					chroot $name /multipass 2>&1 || true
				done`)
			if !strings.Contains(got, version) || strings.Count(got, "only inside a running rig") != 2 {
				t.Errorf("want containerd%sx and the output of both images, got:\n%s", version, got)
			}
		})
	}
}
