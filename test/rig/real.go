//go:build linux

package rig

import (
	"errors"
	"os"
	"path/filepath"

	"multipass-autoscaler/test/rig/internal/daemon"
	"multipass-autoscaler/test/rig/internal/emulated"
)

// RealVariable names a directory with multipass, multipassd and sshfs_server. A rig then runs those, over emulated
// guests. The stand-in is there too, on the same bridge, and Rig's methods that need a daemon mean that one.
const RealVariable = "MULTIPASS_PROGRAMS"

const (
	realDir = home + "/multipassd"
	// standInBesideReal is where the stand-in's client goes when the real one takes its place.
	standInBesideReal = home + "/bin/stand-in"
)

// Real reports whether Multipass is the real program.
func Real() bool { return os.Getenv(RealVariable) != "" }

func (r *Rig) startReal() error {
	programs, err := filepath.Abs(os.Getenv(RealVariable))
	if err := errors.Join(err, os.Rename(Multipass, standInBesideReal)); err != nil {
		return err
	}
	if err := emulated.Start(programs, filepath.Join(home, "vm"), realDir, Multipass); err != nil {
		return err
	}
	return r.startStandIn(daemon.SharedBridge(emulated.Subnet))
}
