//go:build linux

package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"multipass-autoscaler/test/rig/internal/wire"
)

// clearLine is what the real client writes around its spinner, on a terminal or not.
const clearLine = "\x1b[2K\x1b[0A\x1b[0E"

const defaultTimeout = 5 * time.Minute

// session is the client's side of one command.
type session struct {
	command        string
	args           []string
	dir, timeZone  string
	flags          *pflag.FlagSet
	stdout, stderr io.Writer
	input          *io.PipeReader
	send           func(wire.Output)
	result         chan error
	// gone is closed when the client has ended.
	gone chan struct{}
	// closedPipe is set once standard input has turned out to be a pipe with no writer.
	closedPipe atomic.Bool
}

func newSession(request wire.Request, conn io.Writer, receive *json.Decoder) *session {
	s := &session{
		dir:      request.Dir,
		timeZone: request.TimeZone,
		flags:    pflag.NewFlagSet("", pflag.ContinueOnError),
		result:   make(chan error, 1),
		gone:     make(chan struct{}),
	}
	if len(request.Args) > 0 {
		s.command, s.args = request.Args[0], request.Args[1:]
	}
	s.flags.SetOutput(io.Discard)
	var sending sync.Mutex
	s.send = func(out wire.Output) {
		sending.Lock()
		defer sending.Unlock()
		_ = json.NewEncoder(conn).Encode(out) // A client that is gone stops nothing.
	}
	s.stdout = stream(func(data []byte) { s.send(wire.Output{Stdout: data}) })
	s.stderr = stream(func(data []byte) { s.send(wire.Output{Stderr: data}) })
	var feed *io.PipeWriter
	s.input, feed = io.Pipe()
	go s.receiveInput(receive, feed)
	return s
}

type stream func([]byte)

func (s stream) Write(data []byte) (int, error) {
	s(data)
	return len(data), nil
}

func (s *session) receiveInput(receive *json.Decoder, feed *io.PipeWriter) {
	defer close(s.gone)
	defer feed.CloseWithError(io.ErrUnexpectedEOF)
	for {
		var in wire.Input
		if receive.Decode(&in) != nil {
			return
		}
		s.closedPipe.Store(in.ClosedPipe)
		_, _ = feed.Write(in.Data) // Input that nobody reads any more is dropped.
		if in.End {
			feed.Close()
		}
	}
}

func (s *session) stdin() io.Reader {
	s.send(wire.Output{WantInput: true})
	return s.input
}

// end makes the client exit, unless it has a result already.
func (s *session) end(result error) {
	select {
	case s.result <- result:
	default:
	}
}

func (s *session) print(text string) {
	_, _ = io.WriteString(s.stdout, text)
}

// spin shows the spinner with a message during some work.
func (s *session) spin(message string, work func() error) error {
	s.print(clearLine + message + "  \b/")
	defer s.print("\b " + clearLine)
	return work()
}

// parse reads the flags and returns the other arguments.
func (s *session) parse() ([]string, error) {
	err := s.flags.Parse(s.args)
	if missing, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return nil, usage("Unknown option '%s'.", missing.GetSpecifiedName())
	}
	if err != nil {
		return nil, usage("%v", err)
	}
	return s.flags.Args(), nil
}

// parseWithTimeout also reads --timeout, at which the client exits with the message while the daemon carries on.
func (s *session) parseWithTimeout(message string) ([]string, time.Duration, error) {
	text := s.flags.String("timeout", "", "")
	args, err := s.parse()
	if err != nil || !s.flags.Changed("timeout") {
		return args, defaultTimeout, err
	}
	seconds, err := strconv.Atoi(*text)
	if err != nil || seconds < 1 {
		return nil, 0, usage("error: --timeout value has to be a positive integer")
	}
	timeout := time.Duration(seconds) * time.Second
	time.AfterFunc(timeout, func() {
		s.print("\b " + clearLine)
		s.end(exitError{5, message + "\n"})
	})
	return args, timeout, nil
}
