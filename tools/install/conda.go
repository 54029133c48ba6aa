package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// installFromConda makes or updates an environment, and links our programs from it into bin.
func installFromConda(conda, environment, bin string) error {
	verb := "create"
	if _, err := os.Stat(filepath.Join(environment, "conda-meta")); err == nil {
		verb = "install"
	}
	packages := condaPackages()
	args := []string{verb, "--yes", "--quiet", "--prefix", environment, "--override-channels", "--channel", "conda-forge"}
	fmt.Fprintln(os.Stderr, "Installing programs from conda-forge into", environment)
	cmd := exec.Command(conda, append(args, slices.Sorted(maps.Keys(packages))...)...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", conda, verb, err)
	}
	for _, programs := range packages {
		for _, program := range programs {
			if err := link(filepath.Join(environment, "bin", program), filepath.Join(bin, program)); err != nil {
				return err
			}
		}
	}
	return nil
}

func link(target, name string) error {
	if _, err := os.Stat(target); err != nil {
		return err
	}
	relative, err := filepath.Rel(filepath.Dir(name), target)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(name); err != nil {
		return err
	}
	return os.Symlink(relative, name)
}
