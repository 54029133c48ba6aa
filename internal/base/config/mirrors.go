package config

import (
	"cmp"
	"strings"
)

// Packages is the URL of Kubernetes' package repositories.
func (m Mirrors) Packages() string {
	return strings.TrimRight(cmp.Or(m.Kubernetes, "https://pkgs.k8s.io"), "/")
}

// Archives are the URLs from which a guest's apt gets the distribution's packages.
func (m Mirrors) Archives() []string {
	if m.Ubuntu != "" {
		return []string{m.Ubuntu}
	}
	return []string{"http://archive.ubuntu.com", "http://security.ubuntu.com", "http://ports.ubuntu.com"}
}
