// Package multipasstest replays what Multipass 1.16.3 was recorded to answer.
package multipasstest

import (
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var (
	//go:embed transcripts.jsonl
	transcripts string
	//go:embed replay.sh
	replayScript string
)

// Answer is how a command ended.
type Answer struct {
	Case, Stdout, Stderr string
	Exit                 int
}

// Recorded returns one case of transcripts.jsonl.
func Recorded(t testing.TB, name string) Answer {
	t.Helper()
	for line := range strings.Lines(transcripts) {
		var answer Answer
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			t.Fatal(err)
		}
		if answer.Case == name {
			return answer
		}
	}
	t.Fatalf("no transcript is named %s", name)
	return Answer{}
}

// Program is the path of a stand-in for multipass.
type Program string

// Replay returns a program that gives one answer to every command.
func Replay(t testing.TB, answer Answer) Program {
	t.Helper()
	program := Script(t, replayScript)
	for name, content := range map[string]string{"stdout": answer.Stdout, "stderr": answer.Stderr, "exit": strconv.Itoa(answer.Exit)} {
		if err := os.WriteFile(program.Path(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return program
}

// Script returns a program of the caller's own, alone in a new directory.
func Script(t testing.TB, text string) Program {
	t.Helper()
	path := filepath.Join(t.TempDir(), "multipass")
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return Program(path)
}

// Path names a file beside the program.
func (p Program) Path(name string) string { return filepath.Join(filepath.Dir(string(p)), name) }

// Read returns a file beside the program, such as "calls" or "stdin", or nothing if there is none.
func (p Program) Read(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(p.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return string(content)
}
