package config

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// reservedPrefix starts the labels and taints that this program sets itself.
const reservedPrefix = "multipass-autoscaler.io/"

var (
	flagPattern           = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)
	vmImagePattern        = regexp.MustCompile(`^(\w[\w.:+-]*|(file|https?)://[^\x00-\x1f]+)$`)
	containerImagePattern = regexp.MustCompile(`^[a-zA-Z0-9][\w.:/@-]*$`)
	noProxyPattern        = regexp.MustCompile(`^[\w.:/*\[\]-]+$`)
)

func (p *problems) checkRange(key string, value, least, most int) {
	if value < least || value > most {
		p.addf(key, "%d is out of range; use %d to %d", value, least, most)
	}
}

func (p *problems) checkDuration(key string, value, least time.Duration) {
	if value < least {
		p.addf(key, "%s is too short; use %s or more", value, least)
	}
}

func (p *problems) checkChoice(key, value string, choices []string) {
	if !slices.Contains(choices, value) {
		p.addf(key, "%s is not allowed;%s use %s", quote(value), DidYouMean(value, choices), oneOf(choices))
	}
}

func (p *problems) checkLabels(key string, labels map[string]string) {
	for _, name := range sortedKeys(labels) {
		p.checkLabel(child(key, name), name, labels[name])
	}
}

// checkLabel checks a label or a taint, which have the same syntax.
func (p *problems) checkLabel(key, name, value string) {
	const syntax = `at most 63 letters, digits, "-", "_" and ".", with a letter or digit first and last`
	switch {
	case len(validation.IsQualifiedName(name)) > 0:
		p.addf(key, "%s is not a valid key; use %s, after an optional prefix such as example.com/", quote(name), syntax)
	case strings.HasPrefix(name, reservedPrefix):
		p.addf(key, "keys under %s are reserved; use another prefix", reservedPrefix)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		p.addf(key, "%s is not a valid value; use %s", quote(value), syntax)
	}
}

func (p *problems) checkFlags(key string, names []string) {
	for _, name := range names {
		if !flagPattern.MatchString(name) {
			p.addf(child(key, name), "is not a flag's name; write name: value, without the leading dashes")
		}
	}
}

func (p *problems) checkImage(key, image string) {
	p.rejectEscapes(key, image)
	if !vmImagePattern.MatchString(image) {
		p.addf(key, "%s is not an image; use a name that `multipass find` lists, such as 24.04, or a file:// or https:// URL", quote(image))
	}
}

func (p *problems) checkContainerImage(key, image string) {
	if !containerImagePattern.MatchString(image) {
		p.addf(key, "%s is not a container image; write a reference such as docker.io/library/nginx:1.27", quote(image))
	}
}

// checkURL does not repeat the URL, which may hold a password.
func (p *problems) checkURL(key, text string) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsFunc(text, unicode.IsSpace) {
		p.addf(key, "is not a URL; write http://HOST[:PORT][/PATH] or the same with https, without spaces")
	}
}

func (p *problems) checkProxy(key, text string) {
	if u, err := url.Parse(text); err == nil && u.Host != "" && strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		p.addf(key, "has a /, ? or # in its password, which ends the host's name; write them as %%2F, %%3F and %%23")
	} else if text != "" {
		p.checkURL(key, text)
	}
}

// checkMirror refuses credentials, which would reach user-data, command lines and apt's public files.
func (p *problems) checkMirror(key, text string) {
	p.checkURL(key, text)
	if u, err := url.Parse(text); err == nil && u.User != nil {
		p.addf(key, "holds a user or password, which cannot be kept secret; use a mirror that needs none")
	}
}

func isHost(host string) bool {
	return net.ParseIP(host) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
}

func isHostPort(address string) bool {
	host, port, ok := splitAddress(address)
	return ok && isHost(host) && port != 0
}

// isListenAddress also allows no host, for every interface, and port 0, for a free one.
func isListenAddress(address string) bool {
	host, _, ok := splitAddress(address)
	return ok && (host == "" || isHost(host))
}

func splitAddress(address string) (host string, port uint64, ok bool) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, false
	}
	port, err = strconv.ParseUint(portText, 10, 16)
	return host, port, err == nil
}
