package multipass

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// ownProcessGroup keeps Ctrl-C from the program, whose death would pass for a failed command, and
// keeps a provider in the background from opening a console window for each one.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
