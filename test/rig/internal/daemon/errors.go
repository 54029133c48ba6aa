//go:build linux

package daemon

import (
	"errors"
	"fmt"
)

// refusalError is a failure in the real daemon's words. The client prints it after "COMMAND failed: " and exits 2.
type refusalError string

func (r refusalError) Error() string { return string(r) }

func refuse(format string, args ...any) error {
	return refusalError(fmt.Sprintf(format, args...))
}

func following(problems string) error {
	return refuse("The following errors occurred:\n%s", problems)
}

// exitError is a failure that the client words by itself.
type exitError struct {
	status  int
	message string
}

func (e exitError) Error() string { return e.message }

func usage(format string, args ...any) error {
	return exitError{1, fmt.Sprintf(format, args...) + "\n"}
}

// outcome gives the exit status and the text on stderr with which a command ends.
func outcome(command string, err error) (int, string) {
	if err == nil {
		return 0, ""
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status, exit.message
	}
	return 2, fmt.Sprintf("%s failed: %v\n", command, err)
}
