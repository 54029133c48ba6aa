//go:build linux

// Firmware is the first process of a guest, until it becomes systemd.
package main

import (
	"fmt"
	"os"

	"multipass-autoscaler/test/rig/internal/guest"
)

func main() {
	fmt.Fprintln(os.Stderr, guest.RunFirmware())
	os.Exit(1)
}
