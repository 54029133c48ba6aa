//go:build multipass

package journey

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
)

// hostDropsConnections shows that no other case has had a way in to the host.
func (j *journey) hostDropsConnections(t *testing.T) {
	if !onRig() {
		t.Skip("only a rig's firewall is known")
	}
	listener, err := net.Listen("tcp", ":0")
	must.Succeed(t, err)
	defer listener.Close()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	const timedOut = "124"
	status, err := j.multipass.Exec(j.ctx, j.bystander.name, "bash", "-c",
		`timeout 2 bash -c ": </dev/tcp/${SSH_CONNECTION%% *}/`+port+`"; echo $?`)
	if err != nil || strings.TrimSpace(status) != timedOut {
		t.Errorf("connecting to the host has ended with %q and %v", status, err)
	}
}

// letNodesIn opens the rig's firewall for an API server, which may be on the host.
func (j *journey) letNodesIn(t *testing.T) {
	t.Helper()
	server, err := url.Parse(j.cluster.Config.Host)
	must.Succeed(t, err)
	if onRig() && server.Port() != "" {
		j.output(t, "nft", "add element inet rig open { "+server.Port()+" }")
	}
}
