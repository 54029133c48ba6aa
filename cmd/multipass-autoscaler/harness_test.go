package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"multipass-autoscaler/internal/base/logging"
)

func TestMain(m *testing.M) {
	logging.Setup()
	os.Exit(m.Run())
}

// succeeds wants the text in stdout, which it returns.
func succeeds(t *testing.T, line, text string) string {
	t.Helper()
	stdout, stderr, code := runHere(t, strings.Fields(line)...)
	if code != 0 || !strings.Contains(stdout, text) {
		t.Fatalf("%s: want success and %q; got exit code %d\nstdout: %s\nstderr: %s", line, text, code, stdout, stderr)
	}
	return stdout
}

// fails wants the text in stderr, and no result.
func fails(t *testing.T, line, text string) {
	t.Helper()
	if stdout, stderr, code := runHere(t, strings.Fields(line)...); code == 0 || stdout != "" || !strings.Contains(stderr, text) {
		t.Fatalf("%s: want failure and %q; got exit code %d\nstdout: %s\nstderr: %s", line, text, code, stdout, stderr)
	}
}

// background is a running command whose stdout and stderr share a pipe.
type background struct {
	output *bufio.Reader
	cancel context.CancelFunc
	code   chan int
}

func runInBackground(t *testing.T, line string) background {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = reader.Close() })
	b := background{bufio.NewReader(reader), cancel, make(chan int, 1)}
	root := newRootCommand()
	root.SetOut(writer)
	root.SetErr(writer)
	go func() {
		defer writer.Close()
		b.code <- execute(ctx, root, strings.Fields(line))
	}()
	return b
}

// await returns the next line that holds the text.
func (b background) await(t *testing.T, text string) string {
	t.Helper()
	var passed strings.Builder
	for {
		line, err := b.output.ReadString('\n')
		if strings.Contains(line, text) {
			return line
		}
		if passed.WriteString(line); err != nil {
			t.Fatalf("the command ended without %q:\n%s", text, &passed)
		}
	}
}

func (b background) interrupt() (rest string, code int) {
	b.cancel()
	output, _ := io.ReadAll(b.output)
	return string(output), <-b.code
}
