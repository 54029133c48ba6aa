//go:build unix

package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

// Typed reports whether a person has typed this command. Their shell makes it a job in the shell's own session.
// A script's command is no job, and that of `ssh -t` or `docker run -t` has a session to itself.
func Typed() bool {
	group, _ := unix.Getpgid(0)
	session, _ := unix.Getsid(0)
	return group == os.Getpid() && session != os.Getpid()
}
