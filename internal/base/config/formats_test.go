package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestTheTagsNameEveryFormatAndNoOther(t *testing.T) {
	named := map[string]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Slice, reflect.Pointer:
			visit(typ.Elem())
		case reflect.Struct:
			_, fields := keysOf(typ)
			for _, field := range fields {
				for name := range strings.FieldsSeq(field.Tag.Get("keys") + " " + field.Tag.Get("format")) {
					named[name] = true
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[Config]())
	expect(t, sortedKeys(formats), sortedKeys(named))
}

func TestAContainerImageIsReadAsTheRuntimeReadsIt(t *testing.T) {
	mustParse(t, "preloadImages: [nginx, 'localhost:5000/a/b:1', nginx@sha256:"+strings.Repeat("0", 64)+"]")
	for image, cause := range map[string]string{"Nginx": "must be lowercase", "nginx::1": "invalid reference format", "''": "invalid reference format"} {
		_, err := Parse([]byte("preloadImages: ["+image+"]"), ".")
		wantError(t, err, cause)
	}
}

func TestLoadRefusesALargeFileByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.yaml")
	if err := os.WriteFile(path, make([]byte, MaxFileSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path)
	wantError(t, err, "large.yaml: the file is larger than the limit of 1Mi")
}
