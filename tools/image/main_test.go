package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"multipass-autoscaler/tools/internal/executable"
)

func TestTheArchiveHoldsWhatTheDockerfileDescribes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	program, archive, unpacked := filepath.Join(dir, "program"), filepath.Join(dir, "dist", "image.tar"), filepath.Join(dir, "unpacked")
	must(os.WriteFile(program, []byte("code"), 0o600))
	must(writeArchive(program, "arm64", "localhost/test:1", archive))

	image, err := tarball.ImageFromPath(archive, nil)
	must(err)
	file, err := image.ConfigFile()
	must(err)
	if platform := file.Platform().String(); platform != "linux/arm64" {
		t.Errorf("the platform is %s", platform)
	}
	dockerfile, err := os.ReadFile("../../Dockerfile")
	must(err)
	config := file.Config
	lastStage := fmt.Sprintf("FROM scratch\nCOPY --from=build %[1]s %[1]s\nUSER %s\nENTRYPOINT %q\nCMD %q\n", config.Entrypoint[0], config.User, config.Entrypoint, config.Cmd)
	if !strings.HasSuffix(string(dockerfile), lastStage) {
		t.Errorf("the Dockerfile does not end in\n%s", lastStage)
	}

	files := mutate.Extract(image)
	defer files.Close()
	must(executable.FromTar(files, programName, unpacked))
	if content, err := os.ReadFile(unpacked); string(content) != "code" {
		t.Errorf("the image's program is %q, %v", content, err)
	}
}
