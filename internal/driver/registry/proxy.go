package registry

import (
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"

	"multipass-autoscaler/internal/base/config"
)

// Proxy follows the configured proxy, or with none, the environment.
func Proxy(own config.Proxy) func(*http.Request) (*url.URL, error) {
	if own.HTTP == "" && own.HTTPS == "" {
		return http.ProxyFromEnvironment
	}
	proxy := (&httpproxy.Config{HTTPProxy: own.HTTP, HTTPSProxy: own.HTTPS, NoProxy: own.Exceptions()}).ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
}
