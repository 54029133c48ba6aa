package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzPrintable checks that nothing is left to steer a terminal, and that no line is lost.
func FuzzPrintable(f *testing.F) {
	f.Add("a\x1b[2J\tb\r\n\u009b1m\x9b\a")
	f.Fuzz(func(t *testing.T, text string) {
		got := Printable(text)
		if strings.ContainsAny(got, "\x00\a\b\r\x1b\x7f\u009b") || !utf8.ValidString(got) || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
