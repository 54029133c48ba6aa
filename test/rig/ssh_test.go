//go:build e2e && linux

package rig_test

import (
	"crypto/ed25519"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"multipass-autoscaler/test/must"
)

// logIn has exec authorize a new key and tell the guest's address and host key, and then connects with those.
func logIn(t *testing.T, vm string) (client *ssh.Client, hostKey string) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	must.Succeed(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must.Succeed(t, err)
	answer := succeed(t, string(ssh.MarshalAuthorizedKey(signer.PublicKey())), "exec", vm, "--", "sh", "-c",
		`cat >>.ssh/authorized_keys; echo "$SSH_CONNECTION"; cat /etc/ssh/ssh_host_ed25519_key.pub`)
	connection, line, _ := strings.Cut(answer, "\n")
	pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	must.Succeed(t, err)
	ends := strings.Fields(connection)
	client, err = ssh.Dial("tcp", net.JoinHostPort(ends[2], ends[3]), &ssh.ClientConfig{
		User: "ubuntu", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: ssh.FixedHostKey(pinned),
	})
	must.Succeed(t, err)
	t.Cleanup(func() { client.Close() })
	return client, ssh.FingerprintSHA256(pinned)
}

func TestSSHForwardsAndEachInstanceHasItsOwnKey(t *testing.T) {
	launch(t, "source", "")
	client, first := logIn(t, "source")
	forward, err := client.Listen("tcp", "127.0.0.1:7000")
	must.Succeed(t, err)
	go func() {
		if conn, err := forward.Accept(); err == nil {
			_, _ = io.WriteString(conn, "from the host") // The guest's output shows a failure.
			conn.Close()
		}
	}()
	session, err := client.NewSession()
	must.Succeed(t, err)
	output, err := session.CombinedOutput(`sudo bash -c 'ss -Hltnp sport = 7000 | grep -o sshd; cat </dev/tcp/127.0.0.1/7000'`)
	if want := "sshd\nfrom the host"; err != nil || string(output) != want {
		t.Errorf("got %q and %v, want %q", output, err, want)
	}

	succeed(t, "", "stop", "source")
	awaitState(t, "source", "Stopped")
	succeed(t, "", "clone", "source", "--name", "clone")
	succeed(t, "", "start", "clone")
	if _, key := logIn(t, "clone"); key == first {
		t.Error("the clone has the host key of its source")
	}
	succeed(t, "", "start", "source")
	if _, key := logIn(t, "source"); key != first {
		t.Error("a second boot has changed the host key")
	}
}
