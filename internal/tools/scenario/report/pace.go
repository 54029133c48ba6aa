package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// tolerableLag is in seconds, and is about 5% of the wait for a cloud's node.
const tolerableLag = 5

// Pace says how well the machine kept up with a speed. Work gets no faster, so it takes more of the scenario's time.
type Pace struct {
	Speed  float64 `json:"speed"`
	KeptUp bool    `json:"keptUp"`
	// These are seconds of the scenario's time: the mean work in one loop of the autoscaler, the median start of a
	// pod that had room, and the most that changes took in a row.
	AutoscalerLoop float64 `json:"autoscalerLoopSeconds"`
	PodStart       float64 `json:"podStartSeconds"`
	Steps          float64 `json:"stepsSeconds"`
	// Distortions lists the durations that could not be scaled well.
	Distortions []string `json:"distortions,omitempty"`
}

// Judge sets KeptUp.
func (p *Pace) Judge() { p.KeptUp = p.lag() <= tolerableLag }

// lag allows the steps a minute: they only shift the load, where the others add to every wait.
func (p *Pace) lag() float64 { return max(p.AutoscalerLoop, p.PodStart, p.Steps*tolerableLag/60) }

// worstOf is the pace that lags most, with the distortions of all.
func worstOf(paces []*Pace) *Pace {
	worst := *slices.MaxFunc(paces, func(a, b *Pace) int { return cmp.Compare(a.lag(), b.lag()) })
	var all []string
	for _, p := range paces {
		all = append(all, p.Distortions...)
	}
	worst.Distortions = slices.Compact(slices.Sorted(slices.Values(all)))
	return &worst
}

func (p *Pace) String() string {
	text := fmt.Sprintf("Times are the scenario's, at speed %g, and the machine kept up.", p.Speed)
	if !p.KeptUp {
		text = fmt.Sprintf("The machine did not keep up with speed %g, so waits are overstated; try --speed %.0f. "+
			"In the scenario's time, a loop of the autoscaler took %s, a pod's start %s, and changes up to %s.",
			p.Speed, max(1, math.Floor(p.Speed*tolerableLag/p.lag())), span(p.AutoscalerLoop), span(p.PodStart), span(p.Steps))
	}
	return strings.Join(append([]string{text}, p.Distortions...), " ")
}
