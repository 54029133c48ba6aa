package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
)

func TestUnpack(t *testing.T) {
	server := httptest.NewServer(registry.New())
	defer server.Close()
	imageName := server.Listener.Addr().String() + "/autoscaler:v1"
	image, err := crane.Image(map[string][]byte{"cluster-autoscaler": []byte("program"), "etc/passwd": nil})
	if err != nil {
		t.Fatal(err)
	}
	if err := crane.Push(image, imageName); err != nil {
		t.Fatal(err)
	}
	destination := filepath.Join(t.TempDir(), "program")

	if err := unpack(imageName, "missing", destination); err == nil {
		t.Error("unpacked a program that the image lacks")
	}
	if err := unpack(imageName, "cluster-autoscaler", destination); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(destination); string(got) != "program" {
		t.Errorf("unpacked %q, %v", got, err)
	}
}
