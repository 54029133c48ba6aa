//go:build linux

package daemon

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"multipass-autoscaler/test/rig/internal/wire"
)

// Command is one run of the multipass program.
type Command struct {
	// Args leaves out the program's name.
	Args  []string
	Start time.Time
	// End is zero while the client runs.
	End time.Time
	// Exit is -1 for a client that was killed.
	Exit int
	// Spun is set if the real client would have kept a core busy, as that of exec does on a closed pipe.
	Spun bool
}

// Serve answers clients until the listener is closed.
func (d *Daemon) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go d.answer(conn)
	}
}

// answer returns when the client ends. The command runs on without it.
func (d *Daemon) answer(conn net.Conn) {
	defer conn.Close()
	receive := json.NewDecoder(conn)
	var request wire.Request
	if receive.Decode(&request) != nil {
		return
	}
	finish := d.log.add(request.Args)
	s := newSession(request, conn, receive)
	defer s.input.Close()
	go func() { s.end(d.dispatch(s)) }()
	select {
	case err := <-s.result:
		status, message := outcome(s.command, err)
		finish(status, s.command == "exec" && s.closedPipe.Load())
		_, _ = io.WriteString(s.stderr, message)
		s.send(wire.Output{Exit: &status})
	case <-s.gone:
		finish(-1, false)
	}
}

func (d *Daemon) dispatch(s *session) error {
	handle := map[string]func(*session) error{
		"clone": d.clone, "delete": d.delete, "exec": d.exec, "get": d.get, "info": d.info,
		"launch": d.launch, "list": d.list, "mount": d.mount, "networks": d.networks, "set": d.set, "start": d.start,
		"stop": d.stop, "suspend": d.suspend, "transfer": d.transfer, "version": d.version,
	}[s.command]
	if handle == nil {
		s.print(fmt.Sprintf("Error: Unknown command or alias '%s' (try \"multipass help\" or \"multipass aliases\")\n", s.command))
		return exitError{status: 1}
	}
	return handle(s)
}

// Commands lists the runs of the multipass program in the order of their start.
func (d *Daemon) Commands() []Command {
	d.log.mu.Lock()
	defer d.log.mu.Unlock()
	commands := make([]Command, len(d.log.commands))
	for i, command := range d.log.commands {
		commands[i] = *command
	}
	return commands
}

type commandLog struct {
	mu       sync.Mutex
	commands []*Command
}

func (l *commandLog) add(args []string) (finish func(status int, spun bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	command := &Command{Args: slices.Clone(args), Start: time.Now()}
	l.commands = append(l.commands, command)
	return func(status int, spun bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		command.End, command.Exit, command.Spun = time.Now(), status, spun
	}
}

func (l *commandLog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commands = nil
}
