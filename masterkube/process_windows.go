package masterkube

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// ownSession gives a child a hidden console, so that it outlives ours and its own children open none.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
