//go:build linux

package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"multipass-autoscaler/test/rig/internal/guest"
)

const (
	connectTimeout = 5 * time.Second
	// stdinLimit is where the real client cuts standard input, without a word.
	stdinLimit = 2 << 20
	// clientPort is made up, as the stand-in enters a guest without a connection.
	clientPort = 49152
)

type notRunningError struct{ name string }

func (e notRunningError) Error() string { return `instance "` + e.name + `" is not running` }

func (d *Daemon) exec(s *session) error {
	dir := s.flags.StringP("working-directory", "d", "", "")
	noMapping := s.flags.BoolP("no-map-working-directory", "n", false, "")
	args, err := s.parse()
	if err != nil {
		return usage("%v\nOptions to the inner command should come after \"--\", like this:\n"+
			"multipass exec <instance> -- <command> <arguments>", err)
	}
	if len(args) < 2 {
		return usage("Wrong number of arguments")
	}
	if *dir == "" && !*noMapping {
		*dir = d.mapDirectory(s, args[0])
	}
	g, err := d.connect(args[0])
	if _, asleep := errors.AsType[notRunningError](err); asleep {
		if err = d.startAll(s, args[:1], defaultTimeout); err == nil {
			g, err = d.connect(args[0])
		}
	}
	if err != nil {
		return err
	}
	cmd := g.Command(context.Background(), "bash", "-c", shellLine(*dir, args[1:]))
	cmd.Env = append(cmd.Env, fmt.Sprintf("SSH_CONNECTION=%s %d %s 22", d.Gateway(), clientPort, g.Address()))
	cmd.Stdout, cmd.Stderr = s.stdout, s.stderr
	return s.runInGuest(g, cmd, io.LimitReader(s.stdin(), stdinLimit))
}

// mapDirectory finds where the client's directory is mounted in an instance, at the cost of a request.
func (d *Daemon) mapDirectory(s *session, name string) (dir string) {
	err := d.forAll([]string{name}, true, func(vm *instance) error {
		for target, source := range vm.mounts {
			if below, err := filepath.Rel(source, s.dir); err == nil && filepath.IsLocal(below) {
				dir = filepath.Join(target, below)
			}
		}
		return nil
	})
	_, complaint := outcome(s.command, err)
	_, _ = io.WriteString(s.stderr, complaint)
	return dir
}

// connect stands for the look-up of an instance's credentials and the SSH connection after it.
func (d *Daemon) connect(name string) (g *guest.Guest, err error) {
	err = d.forAll([]string{name}, false, func(vm *instance) error {
		switch vm.state() {
		case running:
			g = vm.guest
			return nil
		case unknown:
			return refuse("Cannot retrieve credentials in unknown state")
		}
		return notRunningError{name}
	})
	switch {
	case err != nil:
		return nil, err
	case g.Frozen():
		time.Sleep(connectTimeout)
		return nil, sshFailure(fmt.Sprint("Timeout connecting to ", g.Address()))
	case !g.AnswersSSH():
		return nil, sshFailure("Connection refused")
	}
	return g, nil
}

func sshFailure(reason string) error {
	return refuse("ssh connection failed: '%s'", reason)
}

// shellLine escapes each argument, except that under sudo in a directory a root shell parses them again.
func shellLine(dir string, argv []string) string {
	switch {
	case dir == "":
		return quote(argv...)
	case argv[0] == "sudo":
		return quote("sudo", "sh", "-c", "cd "+dir+" && sudo -u ubuntu "+strings.Join(argv, " "))
	}
	return quote("cd", dir) + " && " + quote(argv...)
}

// quote leaves a leading NAME= bare, so that it sets a variable as it does in the real client.
func quote(argv ...string) string {
	assignment := regexp.MustCompile(`^\w+=`)
	words := make([]string, len(argv))
	for i, arg := range argv {
		bare := assignment.FindString(arg)
		words[i] = bare + "'" + strings.ReplaceAll(arg[len(bare):], "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// runInGuest does not wait for the end of the input. If the guest loses power it waits for ever, as SSH does.
func (s *session) runInGuest(g *guest.Guest, cmd *exec.Cmd, input io.Reader) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, input) // The command may end without reading it all.
		stdin.Close()
	}()
	err = cmd.Run()
	if g.PowerWasCut() {
		<-s.gone
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitError{status: exit.ExitCode() & 0xff} // A signal's -1 becomes 255.
	}
	return err
}
