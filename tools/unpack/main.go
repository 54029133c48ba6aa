// Unpack takes one program out of a container image, with no container engine.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"multipass-autoscaler/tools/internal/executable"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: unpack IMAGE PROGRAM DESTINATION")
		os.Exit(2)
	}
	if err := unpack(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintf(os.Stderr, "unpack %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func unpack(imageName, program, destination string) error {
	reference, err := name.ParseReference(imageName)
	if err != nil {
		return err
	}
	image, err := remote.Image(reference, remote.WithPlatform(v1.Platform{OS: runtime.GOOS, Architecture: runtime.GOARCH}))
	if err != nil {
		return err
	}
	files := mutate.Extract(image)
	defer files.Close()
	return executable.FromTar(files, program, destination)
}
