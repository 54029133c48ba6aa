//go:build unix

package terminal

import (
	"os"
	"syscall"
)

// Typed reports whether a person has typed this command. A shell makes such a one a job, and a script's not.
func Typed() bool { return syscall.Getpgrp() == os.Getpid() }
