package endpoints

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func TestMetricsAndHealthChecks(t *testing.T) {
	c := newCluster(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	await := func(path string, status int, part string) {
		t.Helper()
		sandboxtest.Eventually(t, func() error {
			response, err := http.Get("http://" + listener.Addr().String() + path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), part) {
				return fmt.Errorf("%s gave %s: %s", path, response.Status, body)
			}
			return nil
		})
	}
	c.addNode("a", nil)
	c.failRequests(http.MethodPost, "/hostendpoints")
	controller := c.controller(noResync)
	background(t, func(ctx context.Context) {
		if err := controller.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	})
	await("/readyz", http.StatusServiceUnavailable, "create host endpoint a-all")
	await("/metrics", http.StatusOK, "multipass_autoscaler_endpoints_ready 0")
	await("/healthz", http.StatusOK, "ok")

	c.fail.Store(nil)
	await("/readyz", http.StatusOK, "ok")
	await("/metrics", http.StatusOK, `multipass_autoscaler_endpoints_writes_total{action="create"} 1`)
}

func TestOnlyASilentLoopIsNotLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStatus(time.Hour)
		time.Sleep(time.Hour + stallMargin + time.Second)
		wantError(t, s.live(), "has done nothing")
		s.failed(io.EOF)
		if err := s.live(); err != nil {
			t.Errorf("a loop that retries is not live: %v", err)
		}
	})
}

func TestBesideRunsOnlyWhereItIsWanted(t *testing.T) {
	for _, test := range []struct {
		settings          string
		onByDefault, runs bool
	}{
		{"{}", true, true},
		{"{}", false, false},
		{"{enabled: true}", false, true},
		{"{enabled: false}", true, false},
		{"{enabled: true, sidecar: true}", true, false},
	} {
		t.Run(fmt.Sprint(test.settings, test.onByDefault), func(t *testing.T) {
			c := newCluster(t)
			c.addNode("a", nil)
			registry := prometheus.NewPedanticRegistry()
			loop := Beside(settings(t, test.settings), test.onByDefault, c.as(user), registry)
			if test.runs {
				background(t, func(ctx context.Context) {
					if err := loop(ctx); err != nil {
						t.Error(err)
					}
				})
				c.awaitNames("a-all")
			} else {
				must.Succeed(t, loop(t.Context()))
			}
			metrics, err := registry.Gather()
			must.Succeed(t, err)
			must.Succeed(t, differ(test.runs, len(metrics) > 0))
		})
	}
}
