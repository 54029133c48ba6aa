//go:build unix

package masterkube

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/multipass/multipasstest"
	"multipass-autoscaler/test/must"
)

// slowMultipass never finishes a launch. Once it has begun one, it finishes no listing either.
const slowMultipass = `#!/bin/sh
cd "$(dirname "$0")"
echo "$1" >>calls
case $1 in
get) echo qemu ;;
version) echo '{"multipass": "1.16.3", "multipassd": "1.16.3"}' ;;
*) if grep -q launch calls; then exec sleep 600; fi; echo '{"list": []}' ;;
esac
`

// stopOnceIt serves until Multipass gets a command, stops the provider as down does, and returns its messages.
func stopOnceIt(t *testing.T, c Cluster, program multipasstest.Program, verb string) string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	before := len(program.Read(t, "calls"))
	var messages strings.Builder
	served := make(chan error, 1)
	go func() { served <- c.Serve(ctx, Create, strings.NewReader(detachLine), &messages) }()
	sandboxtest.Eventually(t, func() error {
		if !strings.Contains(program.Read(t, "calls")[before:], verb) {
			return errors.New("there has been no " + verb)
		}
		return nil
	})
	must.Succeed(t, server.Stop(ctx, c.Dir))
	must.Succeed(t, <-served)
	return messages.String()
}

func TestAProviderCanBeStoppedWhileItsVMsComeUp(t *testing.T) {
	program := multipasstest.Script(t, slowMultipass)
	c := newCluster(t, "{listen: '127.0.0.1:0', budget: {memory: 8Gi}}")
	c.Config.Multipass.Command = string(program)
	must.Succeed(t, c.claim())

	stopOnceIt(t, c, program, "launch")
	messages := stopOnceIt(t, c, program, "list")
	if !strings.Contains(messages, "Starting the VMs") || !strings.Contains(messages, errStopped.Error()) {
		t.Errorf("the messages are:\n%s", messages)
	}
}

func TestAChildLeavesNothingAfterDown(t *testing.T) {
	c := newCluster(t, "listen: 127.0.0.1:0")
	wantError(t, c.Serve(t.Context(), Create, strings.NewReader(detachLine), new(strings.Builder)), errNoCluster.Error())
	if _, err := os.Stat(c.Dir); err == nil {
		t.Errorf("left behind: %v", filesIn(t, c.Dir))
	}
}
