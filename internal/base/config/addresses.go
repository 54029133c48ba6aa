package config

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// IsURL tells a manifest or an image that is fetched from a path or a name.
func IsURL(text string) bool { return strings.Contains(text, "://") }

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsFunc(text, unicode.IsSpace)
}

func isPathOrWebURL(text string) bool { return text != "" && !IsURL(text) || isWebURL(text) }

func hasCredentials(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.User != nil
}

func hasUnescapedPassword(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

func isHost(host string) bool {
	return net.ParseIP(host) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
}

func isHostPort(address string) bool {
	host, port, ok := splitAddress(address)
	return ok && isHost(host) && port != 0
}

func isHostWithAnyPort(address string) bool { return isHost(address) || isHostPort(address) }

// isListenAddress also allows no host, for every interface, and port 0, for a free one.
func isListenAddress(address string) bool {
	host, _, ok := splitAddress(address)
	return ok && (host == "" || isHost(host))
}

func isProviderAddress(address string) bool {
	return socketPath(address) != "" || isListenAddress(address)
}

// socketPath returns the PATH of unix:PATH or unix://PATH, and "" for any other address.
func socketPath(address string) string {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return strings.TrimPrefix(path, "//")
	}
	return ""
}

func splitAddress(address string) (host string, port uint64, ok bool) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, false
	}
	port, err = strconv.ParseUint(portText, 10, 16)
	return host, port, err == nil
}
