package flame

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func encodeFolded(p *Profile) ([]byte, error) {
	var text bytes.Buffer
	for _, stack := range p.Stacks {
		fmt.Fprintf(&text, "%s %d\n", strings.Join(stack.Frames, ";"), stack.Samples)
	}
	return text.Bytes(), nil
}

type speedscopeFrame struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

var framePattern = regexp.MustCompile(`^(.+?) \((.+):(\d+)\)$`)

func splitFrame(frame string) speedscopeFrame {
	parts := framePattern.FindStringSubmatch(frame)
	if parts == nil {
		return speedscopeFrame{Name: frame}
	}
	line, _ := strconv.Atoi(parts[3])
	return speedscopeFrame{parts[1], parts[2], line}
}

func encodeSpeedscope(p *Profile) ([]byte, error) {
	var frames []speedscopeFrame
	indexes := map[string]int{}
	samples, weights := make([][]int, len(p.Stacks)), make([]float64, len(p.Stacks))
	for i, stack := range p.Stacks {
		for _, frame := range stack.Frames {
			if _, seen := indexes[frame]; !seen {
				indexes[frame] = len(frames)
				frames = append(frames, splitFrame(frame))
			}
			samples[i] = append(samples[i], indexes[frame])
		}
		weights[i] = float64(stack.Samples) / float64(p.Rate)
	}
	return json.Marshal(map[string]any{
		"$schema":  "https://www.speedscope.app/file-format-schema.json",
		"name":     p.title(),
		"exporter": "multipass-autoscaler",
		"shared":   map[string]any{"frames": frames},
		"profiles": []map[string]any{{
			"type": "sampled", "name": p.title(), "unit": "seconds",
			"startValue": 0, "endValue": float64(p.Samples()) / float64(p.Rate),
			"samples": samples, "weights": weights,
		}},
	})
}
