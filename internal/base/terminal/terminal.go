// Package terminal tells terminals from pipes, and keeps others' text from steering them.
package terminal

import (
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Is reports whether a reader or writer is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Printable leaves no control characters but line feeds and tabs.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if steers(r) {
			return -1
		}
		return r
	}, text)
}

func steers(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// PlainStream is Plain for one stream of bytes, which may be cut anywhere.
func PlainStream(w io.Writer) io.Writer {
	return transform.NewWriter(w, runes.Remove(runes.Predicate(steers)))
}

// Plain returns a writer that passes on only what is Printable. Each write must hold whole characters.
func Plain(w io.Writer) io.Writer { return plainWriter{w} }

type plainWriter struct{ io.Writer }

func (w plainWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, Printable(string(text)))
	return len(text), err
}
