//go:build linux

package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"multipass-autoscaler/internal/driver/guest/guesttest"
	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
	"multipass-autoscaler/test/must"
)

func newEcho(t *testing.T) (address string) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	t.Cleanup(echo.Close)
	return echo.Listener.Addr().String()
}

// forward leads a free port of the guest to a server that echoes. It returns the last report, and a function that ends it.
func forward(t *testing.T, pool *Pool) (lastReport func() string, end func()) {
	echo := newEcho(t)
	var reported atomic.Value
	var forwarding sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	forwarding.Go(func() {
		pool.Forward(ctx, "a", "0", echo, func(err error) { reported.Store(fmt.Sprint(err)) })
	})
	t.Cleanup(forwarding.Wait)
	return func() string { return fmt.Sprint(reported.Load()) }, func() { cancel(); forwarding.Wait() }
}

func awaitEcho(t *testing.T, vm *guesttest.Guest) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	sandboxtest.Eventually(t, func() error {
		address := vm.Forwarded()
		if address == "" {
			return errors.New("the guest does not listen")
		}
		response, err := client.Post("http://"+address, "text/plain", strings.NewReader("ping"))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if got, err := io.ReadAll(response.Body); string(got) != "ping" {
			return fmt.Errorf("got %q, %w", got, err)
		}
		return nil
	})
}

func TestAForwardRelaysAndHeals(t *testing.T) {
	pool, vm := newGuest(t)
	vm.Stub("ss", "")
	_, end := forward(t, pool)
	awaitEcho(t, vm)
	vm.Drop()
	awaitEcho(t, vm)
	vm.Move()
	awaitEcho(t, vm)
	must.Succeed(t, pool.Forget("a"))
	awaitEcho(t, vm)

	end()
	await(t, "the guest to stop listening", func() bool { return vm.Forwarded() == "" })
}

func TestAForwardThatIsRefusedIsReportedUntilItWorks(t *testing.T) {
	pool, vm := newGuest(t)
	vm.SetFaults(guesttest.Faults{RefuseForwards: true})
	vm.Stub("ss", `cat "$HOME/holder"`)
	vm.Write("holder", "")
	lastReport, _ := forward(t, pool)
	await(t, "advice on sshd", func() bool { return strings.Contains(lastReport(), "must allow TCP forwarding") })

	vm.Write("holder", "nginx")
	await(t, "the port's holder", func() bool { return strings.Contains(lastReport(), "another program listens on port 0: nginx") })

	vm.SetFaults(guesttest.Faults{})
	awaitEcho(t, vm)
	if got := lastReport(); got != "<nil>" {
		t.Errorf("still reported: %s", got)
	}
}

func TestEachConnectionHasTheOffer(t *testing.T) {
	pool, vm := newGuest(t)
	echo := newEcho(t)
	pool.Offer("0", func() (net.Conn, error) { return net.Dial("tcp", echo) })
	for range 2 {
		must.Succeed(t, pool.Connect(t.Context(), "a"))
		if !pool.Connected("a") {
			t.Error("the guest is not connected")
		}
		awaitEcho(t, vm)
		vm.Drop()
		await(t, "the loss to be noticed", func() bool { return !pool.Connected("a") })
	}
}
