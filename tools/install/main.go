// Install puts the pinned programs that development needs in DIR/bin.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: install DIR")
		os.Exit(2)
	}
	if err := install(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "install:", err)
		os.Exit(1)
	}
}

func install(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range []string{"micromamba", "conda"} {
		if conda, err := exec.LookPath(name); err == nil {
			return installFromConda(conda, filepath.Join(dir, "conda"), bin)
		}
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the Kubernetes project publishes no API server for %s: install micromamba (https://mamba.readthedocs.io) and try again", runtime.GOOS)
	}
	for _, r := range releases(runtime.GOARCH) {
		fmt.Fprintln(os.Stderr, "Downloading", r.url)
		if err := r.install(bin); err != nil {
			return err
		}
	}
	return nil
}
