//go:build linux

// Rig starts a rig and runs a command in it, by default a shell. With -build it only fills the cache.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"multipass-autoscaler/test/rig"
)

func main() {
	buildOnly := flag.Bool("build", false, "fill the cache and exit")
	flag.Parse()
	if *buildOnly {
		os.Exit(report(rig.Build()))
	}
	rig.Main(func(r *rig.Rig) int { return report(run(r, flag.Args())) })
}

func run(r *rig.Rig, argv []string) error {
	dir, err := r.VisibleDir()
	if err != nil {
		return err
	}
	settings := filepath.Join(dir, "settings.yaml")
	if err := os.WriteFile(settings, []byte(r.Settings(rig.Containerd2)), 0o644); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "rig: $RIG_SETTINGS names the settings that a configuration needs here\n"+
		"rig: from another terminal, run %s COMMAND\n", r.EnterScript())
	if len(argv) == 0 {
		argv = []string{"bash"}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "RIG_SETTINGS="+settings, "RIG_DIR="+dir)
	return cmd.Run()
}

func report(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		return 1
	}
	return 0
}
