package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/proto/adminpb"
	pb "multipass-autoscaler/proto/externalgrpc"
	"multipass-autoscaler/provider"
)

func TestStopReturnsOnceTheStateDirectoryIsFree(t *testing.T) {
	o := options(t, anyPortConfig)
	s := start(t, o)
	if err := Stop(t.Context(), o.StateDir); err != nil {
		t.Fatal(err)
	}
	if _, err := Dial(t.Context(), o.StateDir); !errors.Is(err, ErrNotRunning) {
		t.Errorf("Dial: %v", err)
	}
	if err := Stop(t.Context(), o.StateDir); err != nil {
		t.Errorf("a second Stop: %v", err)
	}
	start(t, o)
	if err := s.wait(); err != nil {
		t.Errorf("Run: %v", err)
	}
}

func TestTheAddressOfAKilledProviderMeansNotRunning(t *testing.T) {
	o := options(t, anyPortConfig)
	s := start(t, o)
	stale := s.clientConfig(s.adminListener.Addr().String(), pki.Admin)
	s.stop(t)
	if err := stale.write(filepath.Join(o.StateDir, adminConfigFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := Dial(t.Context(), o.StateDir); !errors.Is(err, ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}

func TestASecondServerDisturbsNothing(t *testing.T) {
	o := options(t, anyPortConfig)
	s := start(t, o)
	if _, err := Open(o); !errors.Is(err, provider.ErrLocked) {
		t.Errorf("got %v", err)
	}
	s.admin(t)
	if err := refresh(t, s.autoscaler(t)); err != nil {
		t.Error(err)
	}
}

func TestAUsersCloudConfigIsKept(t *testing.T) {
	const cloudInit = "#cloud-config\npackages: [jq]\n"
	o := options(t, anyPortConfig)
	path := CloudConfigPath(o.StateDir)
	if err := statedir.WriteFile(path, []byte(cloudInit)); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(o); err == nil || !strings.Contains(err.Error(), "another --state-dir") {
		t.Errorf("got %v, want a refusal", err)
	}
	if content, err := os.ReadFile(path); string(content) != cloudInit {
		t.Errorf("the file now holds %q, %v", content, err)
	}

	if err := (ClientConfig{Address: "left.by.a.killed.provider:1"}).write(path); err != nil {
		t.Fatal(err)
	}
	if err := refresh(t, start(t, o).autoscaler(t)); err != nil {
		t.Error(err)
	}
}

func TestFilesNamesAllThatTheServerWrites(t *testing.T) {
	s := start(t, options(t, anyPortConfig))
	err := fs.WalkDir(os.DirFS(s.options.StateDir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != "store.db" && !slices.Contains(Files(), path) {
			t.Errorf("Files lacks %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyALoopThatFailsEndsTheServer(t *testing.T) {
	broken, fail := errors.New("broken"), make(chan struct{})
	s := start(t, options(t, anyPortConfig),
		func(context.Context) error { return nil },
		func(context.Context) error { <-fail; return broken })
	if err := refresh(t, s.autoscaler(t)); err != nil {
		t.Error(err)
	}
	close(fail)
	if err := s.wait(); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestRenewalIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority, err := pki.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		c, err := newCertificates(authority)
		if err != nil {
			t.Fatal(err)
		}
		s := &Server{certificates: c, reported: problemList{bySource: map[string][]string{}}}
		first, renewed := s.AutoscalerCredentials()
		time.Sleep(300 * 24 * time.Hour) // The host sleeps.
		var renewing errgroup.Group
		renewing.Go(func() error { return s.keepRenewed(t.Context()) })
		t.Cleanup(func() { _ = renewing.Wait() }) // It may be writing to the directory that is removed next.
		<-renewed
		second, renewed := s.AutoscalerCredentials()
		onDisk, _ := os.ReadFile(authority.Paths(pki.Autoscaler).Cert)
		if bytes.Equal(first.Cert, second.Cert) || !bytes.Equal(onDisk, second.Cert) {
			t.Error("want a new certificate, in memory and on disk")
		}
		select {
		case <-renewed:
			t.Error("a fresh certificate was renewed")
		case <-time.After(time.Hour):
		}
	})
}

func TestAFailureReachesTheAutoscalerTheClusterAndTheMetrics(t *testing.T) {
	s := start(t, options(t, anyPortConfig+"budget: {memory: 8Gi}"))
	ctx, cloud := t.Context(), pb.NewCloudProviderClient(s.autoscaler(t))
	_, faultErr := s.admin(t).AddFault(ctx, &adminpb.AddFaultRequest{Fault: &adminpb.Fault{Group: "small", Kind: "capacity"}})
	_, increaseErr := cloud.NodeGroupIncreaseSize(ctx, &pb.NodeGroupIncreaseSizeRequest{Id: "small", Delta: 1})
	nodes, err := cloud.NodeGroupNodes(ctx, &pb.NodeGroupNodesRequest{Id: "small"})
	if err := errors.Join(faultErr, increaseErr, err, refresh(t, s.autoscaler(t))); err != nil {
		t.Fatal(err)
	}
	if got := nodes.GetInstances()[0].GetStatus(); got.GetErrorInfo().GetInstanceErrorClass() != 1 {
		t.Errorf("the autoscaler sees %v", got)
	}
	if requested, failed := <-s.events, <-s.events; requested.Warning || !failed.Warning {
		t.Errorf("the cluster got %+v and %+v", requested, failed)
	}
	sandboxtest.Eventually(t, func() error {
		return hasMetrics(s.MetricsURL(),
			`rpcs_total{code="OK",method="NodeGroupIncreaseSize"} 1`,
			`rpc_duration_seconds_count{method="Refresh"} 1`,
			`events_total{group="small",reason="Requested"} 1`,
			`failures_total{group="small",reason="Failed"} 1`,
			`group_size{group="small",size="target"} 1`,
			`instances{group="small",phase="failed"} 1`,
			`budget_limit{resource="memory"} 8.589934592e+09`,
			`failed_handshakes_total 0`,
			`last_refresh_timestamp_seconds `)
	})
}

func hasMetrics(url string, lines ...string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	for _, line := range lines {
		if !strings.Contains(string(page), "\n"+metricPrefix+line) {
			return fmt.Errorf("no %s in\n%s", line, page)
		}
	}
	return err
}
