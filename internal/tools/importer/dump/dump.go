// Package dump reads what `kubectl get -o yaml` or `-o json` has printed, one object at a time.
package dump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"multipass-autoscaler/internal/base/bounded"
	"multipass-autoscaler/internal/tools/importer/snapshot"
)

const (
	maxFileGiB   = 2
	maxObjectMiB = 16
	// batchBytes is enough work to be worth a goroutine.
	batchBytes = 256 << 10
)

var (
	errFileTooLarge   = fmt.Errorf("it is larger than the limit of %d GiB; dump only the kinds that import reads", maxFileGiB)
	errObjectTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB; check that this is the output of kubectl get", maxObjectMiB)
	errCutShort       = errors.New("the dump ends in the middle of a list, so it was cut short, or has text that kubectl did not print; make it again")
	errEmpty          = errors.New("it is empty, or has only comments; check that kubectl succeeded, and that lines end in line feeds")
	errOnePage        = errors.New("the list is only one page of a longer one; make the dump with kubectl get, which reads all pages")
)

// jsonStart looks past the brace, as YAML in flow style starts with one too.
var jsonStart = regexp.MustCompile(`^\s*\{\s*(?:["}]|$)`)

// item is the text of one object, which has not been parsed yet.
type item struct {
	// place is such as "line 12" or "item 3".
	place string
	size  int
	read  func() ([]snapshot.Entry, error)
}

// ReadFile adds the objects of a file, or of stdin if the path is "-".
func ReadFile(ctx context.Context, path string, stdin io.Reader, into *snapshot.Snapshot) error {
	input := stdin
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	if err := Read(ctx, input, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

type batch struct {
	entries []snapshot.Entry
	err     error
}

// Read parses on every core, but adds objects and reports the first mistake in the order of the input.
func Read(ctx context.Context, input io.Reader, into *snapshot.Snapshot) error {
	if file, is := input.(fs.File); is {
		if info, err := file.Stat(); err == nil && info.Size() > maxFileGiB<<30 {
			return errFileTooLarge
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(chan chan batch, min(2*runtime.GOMAXPROCS(0), 8))
	go startBatches(ctx, input, batches)
	for {
		select {
		case <-ctx.Done(): // A read from a terminal or a pipe cannot be interrupted.
			return ctx.Err()
		case next, more := <-batches:
			if !more {
				return ctx.Err()
			}
			if err := (<-next).addTo(into); err != nil {
				return err
			}
		}
	}
}

func (b batch) addTo(into *snapshot.Snapshot) error {
	for _, entry := range b.entries {
		if err := into.Add(entry); err != nil {
			return err
		}
	}
	return b.err
}

func startBatches(ctx context.Context, input io.Reader, batches chan<- chan batch) {
	defer close(batches)
	var items []item
	size := 0
	start := func(last error) {
		done := make(chan batch, 1)
		go func(items []item) { done <- readBatch(items, last) }(items)
		items, size = nil, 0
		select {
		case batches <- done:
		case <-ctx.Done():
		}
	}
	start(split(input, func(next item) error {
		if items, size = append(items, next), size+next.size; size >= batchBytes {
			start(nil)
		}
		return ctx.Err()
	}))
}

// readBatch takes the error that came after the last item, if any did.
func readBatch(items []item, last error) (b batch) {
	for _, item := range items {
		entries, err := item.read()
		if err != nil {
			return batch{err: fmt.Errorf("%s: %w", item.place, err)}
		}
		b.entries = append(b.entries, entries...)
	}
	b.err = last
	return b
}

func split(input io.Reader, emit func(item) error) error {
	limited := bounded.Reader(input, maxFileGiB<<30, errFileTooLarge)
	text := bufio.NewReaderSize(transform.NewReader(bufio.NewReaderSize(limited, batchBytes), unicode.BOMOverride(transform.Nop)), batchBytes)
	start, err := text.Peek(4096)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if jsonStart.Match(start) {
		return splitJSON(text, emit)
	}
	return splitYAML(text, emit)
}
