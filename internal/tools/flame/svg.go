package flame

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"text/template"
)

const (
	headerHeight = 84
	rowHeight    = 18
	// A box narrower than one in this many samples is left out, which bounds the boxes in a row.
	finestShare = 5000
	// Of more boxes than this the widest are kept, so that a browser can still draw the graph.
	maxBoxes      = 20_000
	maxNameLength = 200
)

var (
	//go:embed graph.svg.tmpl
	graphTemplate string
	//go:embed graph.js
	graphScript string
)

// box is a function, as called along one path. It spans the samples from Start.
type box struct {
	Name                  string
	Depth, Start, Samples int
}

func (b box) Y() int { return headerHeight + b.Depth*rowHeight }

// Fill gives the functions of one file one warm hue, and each its own shade.
func (b box) Fill() string {
	hash := func(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }
	return fmt.Sprintf("hsl(%d,85%%,%d%%)", 5+hash(splitFrame(b.Name).File)%50, 60+hash(b.Name)%18)
}

// layOut needs sorted stacks, in which those with a common start are neighbours.
func layOut(stacks []Stack, total int) []box {
	all := []box{{Name: "all", Samples: total}}
	var open []int // The boxes of the previous stack.
	start := 0
	for _, stack := range stacks {
		shared := 0
		for shared < min(len(open), len(stack.Frames)) && all[open[shared]].Name == stack.Frames[shared] {
			shared++
		}
		open = open[:shared]
		for _, frame := range stack.Frames[shared:] {
			open = append(open, len(all))
			all = append(all, box{Name: frame, Depth: len(open), Start: start})
		}
		for _, i := range open {
			all[i].Samples += stack.Samples
		}
		start += stack.Samples
	}
	return all
}

// widest keeps the order, and keeps the callers of each box that it keeps.
func widest(boxes []box, total int) []box {
	boxes = slices.DeleteFunc(boxes, func(b box) bool { return b.Samples*finestShare < total })
	if len(boxes) <= maxBoxes {
		return boxes
	}
	bySize := func(a, b box) int { return cmp.Or(b.Samples-a.Samples, a.Depth-b.Depth, a.Start-b.Start) }
	firstOut := slices.SortedFunc(slices.Values(boxes), bySize)[maxBoxes]
	return slices.DeleteFunc(boxes, func(b box) bool { return bySize(b, firstOut) >= 0 })
}

func encodeSVG(p *Profile) ([]byte, error) {
	total := p.Samples()
	boxes := widest(layOut(p.Stacks, total), total)
	height := 0
	for i, b := range boxes {
		boxes[i].Name, height = fmt.Sprintf("%.*s", maxNameLength, b.Name), max(height, b.Y()+2*rowHeight)
	}
	graph := template.Must(template.New("").Funcs(template.FuncMap{
		"text":    escapeXML,
		"percent": func(samples int) float64 { return 100 * float64(samples) / float64(total) },
	}).Parse(graphTemplate))
	var svg bytes.Buffer
	err := graph.Execute(&svg, map[string]any{
		"Title": p.title(), "Profile": p, "Boxes": boxes, "Height": height, "Script": graphScript,
	})
	return svg.Bytes(), err
}

func escapeXML(text string) (string, error) {
	var escaped strings.Builder
	err := xml.EscapeText(&escaped, []byte(text))
	return escaped.String(), err
}
