//go:build linux

package programs_test

import (
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"multipass-autoscaler/internal/tools/sandbox/programs/programstest"
	"multipass-autoscaler/test/must"
)

func TestLayouts(t *testing.T) {
	type (
		layers  = []programstest.Layer
		command = ocispec.ImageConfig
	)
	const usual, absent = "cluster-autoscaler", "it has no file at"
	right := func(name string) programstest.File { return programstest.File{Name: name, Text: "right"} }
	wrong := func(name string) programstest.File { return programstest.File{Name: name, Text: "wrong"} }
	inApp := command{Cmd: []string{"/app/ca"}}
	for name, test := range map[string]struct {
		layers  layers
		config  command
		wantErr string
	}{
		"the upper layer wins":      {layers: layers{{wrong(usual)}, {right("./" + usual)}, {wrong("bin/" + usual)}}},
		"a link to a lower layer":   {layers: layers{{right("opt/ca")}, {{Name: usual, Symlink: "../opt/ca"}}}},
		"a link to a later file":    {layers: layers{{{Name: usual, Symlink: "/ca"}, wrong("ca")}, {right("ca")}}},
		"a link to a directory":     {layers: layers{{right("usr/app/ca"), {Name: "app", Symlink: "usr/app"}}}, config: inApp},
		"an absolute link":          {layers: layers{{right("ca"), {Name: "app/ca", Symlink: "/ca"}}}, config: inApp},
		"a hard link":               {layers: layers{{right("ca"), {Name: "app/ca", HardLink: "ca"}}, {wrong("ca")}}, config: inApp},
		"a file beside an opaque":   {layers: layers{{wrong("app/ca")}, {right("app/ca"), {Name: "app/.wh..wh..opq"}}}, config: inApp},
		"the usual place first":     {layers: layers{{right(usual), wrong("app/ca")}}, config: inApp},
		"an entry point on PATH":    {layers: layers{{right("app/ca")}}, config: command{Entrypoint: []string{"ca"}, Cmd: []string{"-v"}, Env: []string{"PATH=/bin:/app"}}},
		"a relative entry point":    {layers: layers{{right("app/ca")}}, config: command{Entrypoint: []string{"./ca"}, WorkingDir: "/app"}},
		"a wrapper":                 {layers: layers{{wrong("sh"), right("app/" + usual)}}, config: command{Cmd: []string{"/sh", "-c", "/app/" + usual + " -v"}}},
		"a deleted file":            {layers: layers{{wrong(usual)}, {{Name: ".wh." + usual}}}, wantErr: absent},
		"a directory made again":    {layers: layers{{wrong("app/ca")}, {{Name: ".wh.app"}}, {wrong("app/other")}}, config: inApp, wantErr: absent},
		"an opaque directory":       {layers: layers{{wrong("app/ca")}, {{Name: "app/.wh..wh..opq"}}}, config: inApp, wantErr: absent},
		"a link to the host's file": {layers: layers{{{Name: usual, Symlink: "/bin/sh"}}}, wantErr: absent},
		"a loop":                    {layers: layers{{{Name: usual, Symlink: usual}}}, wantErr: "more than 40 links"},
	} {
		t.Run(name, func(t *testing.T) {
			bareHost(t)
			registry := programstest.Registry(t, map[string]programstest.Image{"custom:v1": {Layers: test.layers, Config: test.config}})
			path, err := finderOf(t, registry).Autoscaler(t.Context(), "registry.k8s.io/custom:v1")
			if test.wantErr != "" {
				wantError(t, err, test.wantErr)
				return
			}
			must.Succeed(t, err)
			wantProgram(t, path, "right")
		})
	}
}
