package guest

import (
	"strings"
	"testing"
	"unicode/utf8"

	"multipass-autoscaler/internal/base/secret"
)

func TestTail(t *testing.T) {
	const refusal = `"command failed" err="unknown 'kubernetes.io' or 'k8s.io' labels"`
	for log, want := range map[string]string{
		"\"command failed\" err=<\n\tbad label\n\tadvice\n >\n": `"command failed" err=bad label`,
		"1\n2\n\n3\r\n4\n5": "2; 3; 4; 5",
		"Get:1 x\nE: Unable to locate package containerd\nbye\n": "E: Unable to locate package containerd",
		"error: failed while waiting for the kubelet to start\nTo see the stack trace...\n" +
			"E0102 08:00:01.1 11 run.go:72] " + refusal + "\nStarted kubelet\nE0102 08:00:02.2 12 run.go:72] " + refusal: "error: failed while waiting for the kubelet to start; " + refusal,
	} {
		if got := tail(log); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzTail(f *testing.F) {
	f.Add("error: \x1b[31m", "\r\nE: \xff")
	f.Fuzz(func(t *testing.T, before, after string) {
		got := tail(secret.Set(nil).Hide(before + " abcdef.0123456789abcdef " + after))
		if strings.Contains(got, " abcdef.0123456789abcdef ") || strings.ContainsAny(got, "\x1b\r\n") || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
