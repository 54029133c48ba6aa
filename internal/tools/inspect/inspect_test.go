//go:build linux

package inspect

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/internal/tools/guestshell/guestshelltest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/inspectpb"
	"multipass-autoscaler/provider"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
)

// serve starts a service that has no cluster yet. Of its nodes, "on" runs and "off" is stopped.
func serve(t *testing.T) (*service, Client) {
	vms := &guestshelltest.VMs{}
	vms.Set("on", "small", provider.Running)
	vms.Set("off", "small", provider.Stopped)
	s := &service{guests: guestshell.Guests{VMs: vms, Runner: guestshelltest.Runner(guestshelltest.RunHere)}, metrics: prometheus.NewRegistry()}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	server := grpc.NewServer()
	inspectpb.RegisterInspectServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must.Succeed(t, err)
	t.Cleanup(func() { conn.Close() })
	return s, Client{inspectpb.NewInspectClient(conn)}
}

func TestCallsBeforeTheClusterAnswersSaySo(t *testing.T) {
	_, client := serve(t)
	_, listErr := client.ListOperations(t.Context(), &inspectpb.ListOperationsRequest{})
	_, runErr := client.RunOperation(t.Context(), &inspectpb.RunOperationRequest{Name: "x"})
	_, openErr := client.OpenVM(t.Context(), "on")
	for call, err := range map[string]error{"list": listErr, "run": runErr, "open": openErr} {
		if err == nil || !strings.HasSuffix(err.Error(), errNoCluster.Error()) {
			t.Errorf("%s gave %v", call, err)
		}
	}
}

func TestOnlyARunningNodeOfOursOpens(t *testing.T) {
	_, client := serve(t)
	for _, node := range []string{"off", "standby", "stranger"} {
		if _, err := client.OpenVM(t.Context(), node); !errors.Is(err, flame.ErrNoVM) {
			t.Errorf("%s gave %v", node, err)
		}
	}
}

func TestAnOpenNodeIsHeldAndRunsScripts(t *testing.T) {
	plane := sandboxtest.APIServer(t)
	nodes := plane.Client.CoreV1().Nodes()
	_, err := nodes.Create(t.Context(), &corev1.Node{Name: "on"}, metav1.CreateOptions{})
	must.Succeed(t, err)
	checkFree := func() error {
		node, err := nodes.Get(t.Context(), "on", metav1.GetOptions{})
		must.Succeed(t, err)
		if node.Annotations[marks.ScaleDownDisabled] == "true" {
			return errors.New("the node is held")
		}
		return nil
	}
	s, client := serve(t)
	var running sync.WaitGroup
	running.Go(func() { must.Succeed(t, s.run(t.Context(), plane.Config)) })
	t.Cleanup(running.Wait)

	ctx, release := context.WithCancel(t.Context())
	defer release()
	var shell flame.Shell
	sandboxtest.Eventually(t, func() error {
		shell, err = client.OpenVM(ctx, "on")
		return err
	})
	if checkFree() == nil {
		t.Error("the node can be scaled down before the first script")
	}

	// This is more than one message can carry.
	stdin := bytes.Repeat([]byte{0, 0xff}, 5<<20)
	if output, err := shell(ctx, `echo "$1"; wc -c`, []string{"a b"}, stdin); string(output) != "a b\n10485760\n" {
		t.Errorf("got %q, %v", output, err)
	}
	if _, err := shell(ctx, "true", nil, make([]byte, flame.MaxPySpySize+1)); err == nil || !strings.HasPrefix(err.Error(), "stdin is over") {
		t.Errorf("too much input gave %v", err)
	}
	if checkFree() == nil {
		t.Error("the end of a script ended the hold")
	}
	release()
	sandboxtest.Eventually(t, checkFree)
}
