//go:build linux

package rig

import (
	"os"
	"path/filepath"

	"multipass-autoscaler/test/rig/internal/emulated"
)

// RealVariable names a directory with multipass, multipassd and sshfs_server. A rig then runs those in place of the
// stand-in, over emulated guests. Of Rig's methods, only those that need no daemon work.
const RealVariable = "MULTIPASS_PROGRAMS"

func realPrograms() string { return os.Getenv(RealVariable) }

func startReal() error {
	programs, err := filepath.Abs(realPrograms())
	if err != nil {
		return err
	}
	return emulated.Start(programs, filepath.Join(home, "disk"), filepath.Join(home, "multipassd"), Multipass)
}
