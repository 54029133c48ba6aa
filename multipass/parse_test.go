package multipass

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/multipass/multipasstest"
)

func TestOddListingIsNeverEmpty(t *testing.T) {
	for _, output := range []string{
		"", "null", "{}", "[]", `{"list":null}`, `{"list":{}}`, `{"list":[null]}`, `{"list":[{"state":"Running"}]}`,
		`{"list":[{"name":"a","state":"Running"}`, `{"list":[]} Segmentation fault`,
		`{"list":[{"name":"a","state":"Running"},{"name":"a","state":"Stopped"}]}`,
		multipasstest.Recorded(t, "list/table").Stdout,
	} {
		if states, err := parseList(output); err == nil {
			t.Errorf("%q was read as %v", output, states)
		}
	}
}

func TestListingOfALaterRelease(t *testing.T) {
	got, err := parseList(`{"more":1,"list":[{"name":"a","state":"Unavailable","ipv4":["N/A"],"zone":{"name":"z"}}]}` + "\r\n")
	if diff := cmp.Diff(map[string]State{"a": "Unavailable"}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestFeatures(t *testing.T) {
	for _, test := range []struct {
		daemon, driver      string
		supported, canClone bool
	}{
		{"", "qemu", false, false},
		{"1.9.2", "qemu", false, false},
		{"1.14.1+win", "hyperv", true, false},
		{"1.15.0+mac", "qemu", true, true},
		{"1.16.3", "lxd", true, false},
		{"2.0.0-dev.7+gabc", "applevz", true, true},
	} {
		version := Version{Daemon: test.daemon}
		if version.Supported() != test.supported || version.CanClone(test.driver) != test.canClone {
			t.Errorf("%+v: got %v and %v", test, version.Supported(), version.CanClone(test.driver))
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add(multipasstest.Recorded(f, "list/no-ipv4").Stdout)
	f.Add(multipasstest.Recorded(f, "list/empty").Stdout)
	f.Fuzz(func(t *testing.T, output string) {
		states, err := parseList(output)
		if _, unnamed := states[""]; unnamed || (states == nil) == (err == nil) {
			t.Errorf("got %v, %v", states, err)
		}
	})
}

func FuzzFailure(f *testing.F) {
	f.Add(multipasstest.Recorded(f, "launch/default-image-offline").Stderr)
	f.Add(multipasstest.Recorded(f, "launch/ok-minimal").Stdout)
	f.Fuzz(func(t *testing.T, stderr string) {
		message := failure("launch", 2, stderr, nil).Cause()
		if !utf8.ValidString(message) || strings.ContainsAny(message, "\x1b\b\r\n") || utf8.RuneCountInString(message) > 1200 {
			t.Errorf("%q is not one short line of text", message)
		}
	})
}
