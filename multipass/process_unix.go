//go:build unix

package multipass

import "syscall"

// ownProcessGroup keeps Ctrl-C from the program, whose death would pass for a failed command.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
