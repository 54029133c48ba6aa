//go:build e2e && linux

package rig_test

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/rig"
	"multipass-autoscaler/test/testbed"
)

func TestCopiesKeepTheDiskAndGetANewName(t *testing.T) {
	launch(t, "source", "runcmd: [hostname >>/root/ran]")
	machineID := asRoot(t, "source", "cat /etc/machine-id")
	succeed(t, "", "stop", "source")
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

	_, err := theRig.SaveImage("source", "prepared")
	must.Succeed(t, err)
	succeed(t, "", "launch", "--name", "launched", "prepared")
	if got := asRoot(t, "launched", "echo $(hostname; cat /root/ran)"); got != "launched source" {
		t.Errorf("the guest from the saved image says %q", got)
	}
}

func TestAddressesStayUntilTheyAreMoved(t *testing.T) {
	launch(t, "a", "")
	reboot := func() netip.Addr {
		must.Succeed(t, theRig.CutPower("a"))
		succeed(t, "", "start", "a")
		cmd, err := theRig.GuestCommand(t.Context(), "a", "sh", "-c", "curl -fsS "+rig.Mirror+"/v2/ && hostname -I")
		must.Succeed(t, err)
		output, err := cmd.Output()
		must.Succeed(t, err)
		return netip.MustParseAddr(strings.TrimSpace(string(output)))
	}
	first, bridge := reboot(), theRig.Bridge()
	if again := reboot(); again != first {
		t.Errorf("the address went from %s to %s by itself", first, again)
	}
	must.Succeed(t, theRig.MoveSubnet())
	if moved := reboot(); theRig.Bridge() == bridge || !netip.PrefixFrom(theRig.Bridge(), 24).Contains(moved) {
		t.Errorf("the bridge went from %s to %s, and the guest to %s", bridge, theRig.Bridge(), moved)
	}
}

func TestGuestThatIsOffAnswersNothing(t *testing.T) {
	launch(t, "a", "")
	deaf, err := net.Listen("tcp", net.JoinHostPort(theRig.Bridge().String(), "7000"))
	must.Succeed(t, err)
	defer deaf.Close()
	must.Succeed(t, theRig.OpenPort(7000))
	defer func() { must.Succeed(t, theRig.ClosePort(7000)) }()
	// Unsent data keeps the socket, and with it the guest's network namespace.
	address := asRoot(t, "a", "hostname -I; exec 3>/dev/tcp/"+theRig.Bridge().String()+"/7000; dd if=/dev/zero oflag=nonblock bs=1M >&3 || true")
	must.Succeed(t, theRig.CutPower("a"))
	if _, err := net.DialTimeout("tcp", net.JoinHostPort(address, "1"), time.Second); errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the guest's kernel still answers: %v", err)
	}
}

func TestHostDropsConnectionsFromGuests(t *testing.T) {
	launch(t, "a", "")
	listener, err := net.Listen("tcp", ":7001")
	must.Succeed(t, err)
	defer listener.Close()
	// A refusal would be 1.
	const connected, timedOut = "0", "124"
	want := func(status, address string) {
		t.Helper()
		if got := asRoot(t, "a", "timeout 1 bash -c ': </dev/tcp/"+address+"' && echo 0 || echo $?"); got != status {
			t.Errorf("connecting to %s has ended with %s, want %s", address, got, status)
		}
	}
	bridge, mirror := theRig.Bridge().String(), strings.TrimPrefix(rig.Mirror, "http://")
	want(connected, mirror+"/80")
	want(timedOut, mirror+"/7001")
	want(timedOut, bridge+"/7001")
	must.Succeed(t, theRig.OpenPort(7001))
	want(connected, bridge+"/7001")
	must.Succeed(t, theRig.ClosePort(7001))
	want(timedOut, bridge+"/7001")
}

func TestStockImageNeedsTheMirror(t *testing.T) {
	launch(t, "a", "")
	if got := asRoot(t, "a", "command -v containerd kubeadm || apt-cache search --names-only containerd"); got != "" {
		t.Errorf("without a mirror the guest finds %q", got)
	}
	routes, err := os.ReadFile("/proc/net/route")
	must.Succeed(t, err)
	if strings.Count(string(routes), "\n") != 3 {
		t.Errorf("the rig has routes beside those of its two bridges:\n%s", routes)
	}
}

func TestContainerdInstallsAndTakesImages(t *testing.T) {
	// Any static program will do for an image; this one says that it is outside a rig.
	var archive strings.Builder
	must.Succeed(t, theRig.WriteImage(&archive, "example.test/imported:1", rig.Multipass))

	for mirror, version := range map[rig.Archive]string{rig.Containerd1: " 1.6.", rig.Containerd2: " 2.2."} {
		t.Run(filepath.Base(string(mirror)), func(t *testing.T) {
			launch(t, "a", "{apt: {primary: [{arches: [default], uri: '"+string(mirror)+"'}]}, packages: [containerd]}")
			succeed(t, archive.String(), "transfer", "-", "a:image.tar")
			got := asRoot(t, "a", `containerd --version
				mkdir -p hosts/docker.io pulled imported
				echo '[host."`+rig.Mirror+`"]' >hosts/docker.io/hosts.toml
				ctr images pull --hosts-dir "$PWD/hosts" `+testbed.Busybox+` >&2
				ctr images mount `+testbed.Busybox+` "$PWD/pulled" >&2
				chroot pulled /bin/wget -T 60 -qO- `+rig.Mirror+`/v2/
				ctr images import image.tar >&2
				ctr images mount example.test/imported:1 "$PWD/imported" >&2
				chroot imported /multipass 2>&1 || true`)
			if !strings.Contains(got, version) || !strings.Contains(got, "only inside a running rig") {
				t.Errorf("want containerd%sx and the imported program's output, got:\n%s", version, got)
			}
		})
	}
}
