package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	must(writeArchive("../../Dockerfile", program, "arm64", "localhost/test:1", archive))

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
	ending := fmt.Sprintf("FROM scratch\nCOPY --from=build %[1]s %[1]s\nUSER %s\nENTRYPOINT %q\nCMD %q\n", config.Entrypoint[0], config.User, config.Entrypoint, config.Cmd)
	if !strings.HasSuffix(string(dockerfile), ending) {
		t.Errorf("the Dockerfile does not end in\n%s", ending)
	}

	files := mutate.Extract(image)
	defer files.Close()
	must(executable.FromTar(files, "multipass-autoscaler", unpacked))
	if content, err := os.ReadFile(unpacked); string(content) != "code" {
		t.Errorf("the image's program is %q, %v", content, err)
	}
}

func TestAnInstructionThatWouldBeLostIsRefused(t *testing.T) {
	const start = "FROM scratch\nCOPY --from=build /a /a\n"
	for _, text := range []string{"FROM alpine\nCOPY --from=build /a /a", "FROM scratch\n", start + "ENV A=b", start + "CMD a", start + "COPY --from=build /b /b"} {
		if _, err := lastStage(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// FuzzLastStage checks that any command comes back as it was written.
func FuzzLastStage(f *testing.F) {
	f.Add("endpoints", `"a b"\`+"\nFROM scratch\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		want := []string{strings.ToValidUTF8(first, ""), strings.ToValidUTF8(second, "")}
		command, _ := json.Marshal(want)
		got, err := lastStage("FROM scratch\nCOPY --from=build /a /a\nCMD " + string(command))
		if err != nil || !slices.Equal(got.config.Cmd, want) {
			t.Errorf("got %q and %v, want %q", got.config.Cmd, err, want)
		}
	})
}
