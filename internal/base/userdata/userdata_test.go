package userdata

import (
	"encoding/base64"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v2"
)

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	var value map[string]any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestUserDataSurvivesLosingItsQuotes(t *testing.T) {
	for given, want := range map[string]string{
		`{packages: [nfs-common], package_update: true, swap: {size: 0}}`: `{packages: [nfs-common], package_update: true, swap: {size: 0}}`,
		`write_files: [{content: "1.30", permissions: "644"}]`:            `write_files: [{content: "MS4zMA==\n", encoding: b64, permissions: "0o644"}]`,
		`write_files: [{content: "a: $b\n", permissions: 0600}]`:          `write_files: [{content: "a: $b\n", permissions: 384}]`,
		`runcmd: [[echo, "007", "it's"], [echo, a b], "true"]`:            `runcmd: ["'echo' '007' 'it'\\''s'", [echo, a b], "true\n"]`,
		`runcmd: [["true"], [A=1, "2"]]`:                                  `runcmd: ["'true'", "'A=1' '2'"]`,
		`mounts: [[tmpfs, /a, tmpfs, ro, "0", "2"]]`:                      `mounts: [[tmpfs, /a, tmpfs, ro, 0, 2]]`,
		`write_files: [{content: !!binary H4sI, encoding: gzip}]`:         `write_files: [{content: "H4sI\n", encoding: gz+b64}]`,
		`{a: "12:30", b: "", c: "null", d: "1.2.3", e: "089"}`:            `{a: "12:30", b: "", c: "null", d: "1.2.3", e: "089"}`,
	} {
		cloudConfig := decode(t, given)
		got, err := Encode(cloudConfig)
		if diff := cmp.Diff(decode(t, want), decode(t, string(got))); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", given, err, diff)
		}
		if diff := cmp.Diff(decode(t, given), cloudConfig); diff != "" {
			t.Errorf("%s was modified:\n%s", given, diff)
		}
	}
}

func TestRetypedStringsAreRefusedByName(t *testing.T) {
	_, err := Encode(decode(t, `{packages: [[nginx, "1.30"]], snap: {commands: {"00": x}}, locale: "no"}`))
	const advice = ", so the guest would not read it as text; set it through write_files or runcmd"
	want := `locale: Multipass drops the quotes around "no"` + advice + "\n" +
		`packages[0][1]: Multipass drops the quotes around "1.30"` + advice + "\n" +
		`snap.commands.00: Multipass drops the quotes around "00"` + advice
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

// FuzzEncode checks that no word of a command and no file's content is refused, or left for Multipass to retype.
func FuzzEncode(f *testing.F) {
	for _, text := range []string{"true", "1.30", "it's", "2026-01-02", "\xff", "0o7"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cloudConfig := map[string]any{"write_files": []any{map[any]any{"content": text}}}
		if utf8.ValidString(text) {
			cloudConfig["runcmd"] = []any{text, []any{text}, []any{"echo", text}}
		}
		encoded, err := Encode(cloudConfig)
		if err != nil {
			t.Fatal(err)
		}
		file := decode(t, string(encoded))["write_files"].([]any)[0].(map[any]any)
		content, _ := file["content"].(string)
		if retyped(content) {
			t.Errorf("%q would be retyped", content)
		}
		if file["encoding"] == "b64" {
			decoded, _ := base64.StdEncoding.DecodeString(content)
			content = string(decoded)
		}
		if content != text {
			t.Errorf("%q arrives as %q", text, content)
		}
	})
}
