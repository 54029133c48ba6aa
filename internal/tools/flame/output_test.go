package flame

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"multipass-autoscaler/test/must"
)

func profileOf(t testing.TB, folded string) *Profile {
	stacks, err := parseFolded(strings.NewReader(folded))
	must.Succeed(t, err)
	return &Profile{Pod: "shop/api", Process: Process{Container: "web", PID: 7, Command: "python --password=hunter2"}, Rate: 10, Stacks: stacks}
}

const shop = `<module> (a b.py:1);tax (t.py:9) 2
<module> (a b.py:1);price (a b.py:4);tax (t.py:9) 5
 3
<module> (a b.py:1);price (a b.py:4) 3
`

func TestLayOut(t *testing.T) {
	want := []box{
		{"all", 0, 0, 10}, {"<module> (a b.py:1)", 1, 0, 10},
		{"price (a b.py:4)", 2, 0, 8}, {"tax (t.py:9)", 3, 3, 5}, {"tax (t.py:9)", 2, 8, 2},
	}
	if diff := cmp.Diff(want, layOut(profileOf(t, shop).Stacks, 10)); diff != "" {
		t.Error(diff)
	}
}

func TestHottest(t *testing.T) {
	if diff := cmp.Diff([]Hotspot{{"tax (t.py:9)", 7}, {"price (a b.py:4)", 3}}, profileOf(t, shop).Hottest(5)); diff != "" {
		t.Error(diff)
	}
}

type parsedSVG struct {
	Scripts []string `xml:"script"`
	Labels  []string `xml:"svg>svg>text"`
}

func FuzzNamesStayTextInTheSVG(f *testing.F) {
	for _, name := range []string{"<module> (a.py:1)", `</text><script>alert("&")</script>]]>`, "\x00\xff\ufffe é", strings.Repeat("<long>", 50)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		svg, err := encodeSVG(&Profile{Pod: name, Stacks: []Stack{{[]string{name}, 1}}})
		must.Succeed(t, err)
		var parsed parsedSVG
		must.Succeed(t, xml.Unmarshal(svg, &parsed))
		plain := !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
		if len(parsed.Scripts) != 1 || len(parsed.Labels) != 2 || plain && parsed.Labels[1] != name[:min(len(name), maxNameLength)] {
			t.Errorf("got %d scripts and the labels %q", len(parsed.Scripts), parsed.Labels)
		}
	})
}

func TestSVGLeavesOutSpecksAndTheCommandLine(t *testing.T) {
	svg, err := encodeSVG(profileOf(t, "big 9999\nspeck 1\n"))
	must.Succeed(t, err)
	var parsed parsedSVG
	must.Succeed(t, xml.Unmarshal(svg, &parsed))
	if diff := cmp.Diff([]string{"all", "big"}, parsed.Labels); diff != "" || bytes.Contains(svg, []byte("hunter2")) {
		t.Errorf("%s\n%s", diff, svg)
	}
}

func TestAGraphOfManyStacksStaysSmall(t *testing.T) {
	var folded strings.Builder
	for stack := range 1000 {
		fmt.Fprintf(&folded, "%s%d%s 1\n", strings.Repeat("long", 500), stack, strings.Repeat(";deeper", 200))
	}
	svg, err := encodeSVG(profileOf(t, folded.String()))
	must.Succeed(t, err)
	var parsed parsedSVG
	must.Succeed(t, xml.Unmarshal(svg, &parsed))
	if len(parsed.Labels) > maxBoxes || len(svg) > 8<<20 {
		t.Errorf("%d boxes in %d bytes", len(parsed.Labels), len(svg))
	}
	if _, err := parseFolded(strings.NewReader(strings.Repeat("a;", maxFrames) + "a 1")); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestSpeedscope(t *testing.T) {
	data, err := encodeSpeedscope(profileOf(t, shop))
	must.Succeed(t, err)
	var file struct {
		Shared   struct{ Frames []speedscopeFrame }
		Profiles []struct {
			Type     string
			EndValue float64
			Samples  [][]int
			Weights  []float64
		}
	}
	must.Succeed(t, json.Unmarshal(data, &file))
	want := "{{[{<module> a b.py 1} {price a b.py 4} {tax t.py 9}]} [{sampled 1 [[0 1] [0 1 2] [0 2]] [0.3 0.5 0.2]}]}"
	if diff := cmp.Diff(want, fmt.Sprint(file)); diff != "" {
		t.Error(diff)
	}
}

func TestOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct{ file, format, wantFile, wantStart string }{
		{"", "", "stem.svg", "<?xml"},
		{"", "speedscope", "stem.json", `{"$schema"`},
		{"my graph.JSON", "", "my graph.JSON", `{"$schema"`},
		{"a.folded", "", "a.folded", "<module>"},
		{"a.svg", "folded", "a.svg", "<module>"},
		{Stdout, "folded", Stdout, "<module>"},
	} {
		var stdout bytes.Buffer
		output, err := NewOutput(test.file, test.format, "stem", &stdout)
		must.Succeed(t, err)
		if _, err := os.Stat(output.File); err == nil {
			t.Errorf("%+v: the file exists before there is a profile", test)
		}
		must.Succeed(t, output.Write(profileOf(t, shop)))
		written, _ := os.ReadFile(test.wantFile)
		if got := string(written) + stdout.String(); !strings.HasPrefix(got, test.wantStart) {
			t.Errorf("%+v: got %.40q", test, got)
		}
	}

	if _, err := NewOutput("stem.svg", "", "", nil); err != nil {
		t.Error(err)
	}
	if kept, _ := os.ReadFile("stem.svg"); len(kept) == 0 {
		t.Error("the last graph is lost before there is a new one")
	}
	for _, bad := range [][2]string{{filepath.Join("missing", "a.svg"), ""}, {".", "svg"}, {"a.png", ""}, {"", "pprof"}} {
		if _, err := NewOutput(bad[0], bad[1], "stem", nil); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
