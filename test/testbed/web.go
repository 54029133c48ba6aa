package testbed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"multipass-autoscaler/internal/tools/sandbox/sandboxtest"
)

// Address waits for that of a LoadBalancer.
func (c *Cluster) Address(t testing.TB, namespace, name string) (address string) {
	t.Helper()
	sandboxtest.Eventually(t, func() (err error) {
		address, err = c.TryAddress(t.Context(), namespace, name)
		return err
	})
	return address
}

// TryAddress is Address without the wait.
func (c *Cluster) TryAddress(ctx context.Context, namespace, name string) (string, error) {
	service, err := c.Client.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	} else if len(service.Status.LoadBalancer.Ingress) == 0 {
		return "", fmt.Errorf("the Service %s has no address: %v", name, service.Status.Conditions)
	}
	return service.Status.LoadBalancer.Ingress[0].IP, nil
}

// Fetch wants a page to start with the given text. It takes a new connection, and no proxy. The host may be empty.
func Fetch(ctx context.Context, page, host, want string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+page, nil)
	if err != nil {
		return err
	}
	request.Host = host
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.HasPrefix(string(body), want) {
		return fmt.Errorf("%s %s answers %s: %q", page, host, response.Status, body)
	}
	return err
}
