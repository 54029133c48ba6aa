package secret

import (
	"net/url"
	"strings"
	"testing"
)

func TestHide(t *testing.T) {
	known := In("http://bob@corp.example:p%40ssw0rd@proxy:3128")
	for text, want := range map[string]string{
		"the password p@ssw0rd, or p%40ssw0rd":                                    "the password xxxxx, or xxxxx",
		"Proxy-Authorization: Basic Ym9iQGNvcnAuZXhhbXBsZTpwQHNzdzByZA==":         "Proxy-Authorization: Basic xxxxx",
		`token: "abcdef.0123456789abcdef"`:                                        `token: "abcdef.xxxxx"`,
		"via http://me:p@ss@proxy:3128/ to https://host:6443/a@b":                 "via http://me:xxxxx@proxy:3128/ to https://host:6443/a@b",
		"http://me:a@proxy has a short one":                                       "http://me:xxxxx@proxy has a short one",
		"http://me:un/escaped@proxy":                                              "http://me:xxxxx@proxy",
		"https://ghp_token@example.test/app.yaml":                                 "https://xxxxx@example.test/app.yaml",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----": "a\n-----BEGIN RSA PRIVATE KEY-----\nxxxxx\n-----END RSA PRIVATE KEY-----",
		"-----BEGIN PRIVATE KEY-----\nMIIEcutOff":                                 "-----BEGIN PRIVATE KEY-----\nxxxxx",
	} {
		if got := known.Hide(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzHide checks that a token and the password of a URL are hidden, whatever surrounds them.
func FuzzHide(f *testing.F) {
	const password, token = "Zq7uW2xK9vLp", "0123456789abcdef"
	f.Add("via", "p@ss", "https://host/a@b")
	f.Add("-----BEGIN PRIVATE KEY-----", "%40", "\n")
	f.Fuzz(func(t *testing.T, before, start, after string) {
		link := url.URL{Scheme: "http", User: url.UserPassword("me", start+password), Host: "proxy:3128"}
		got := Set{}.Hide(before + " " + link.String() + " abcdef." + token + " " + after)
		// Outside a URL, nothing says that it is a password.
		if strings.Contains(got, password+"@proxy") && !strings.Contains(before+" "+after, password) || strings.Contains(got, token) {
			t.Errorf("got %q", got)
		}
	})
}
