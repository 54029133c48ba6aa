//go:build unix

package masterkube

import "syscall"

// ownSession keeps the terminal's signals from a child.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
