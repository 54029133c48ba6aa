package report

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"multipass-autoscaler/test/must"
)

// variantOf has a run for each cost, with as many evictions.
func variantOf(name string, costs ...float64) *Variant {
	v := &Variant{Name: name}
	for _, cost := range costs {
		v.Runs = append(v.Runs, &Result{
			Passed: true, Seconds: 100, Measures: &Measures{Cost: cost, Evictions: int(cost)},
			Timeline: Timeline{Nodes: Series{{0, 4}, {50, 2}}, Marks: []Mark{{50, ScaleDown, markup}}},
		})
	}
	return v
}

func TestOnlyADifferenceBeyondTheNoiseIsAFinding(t *testing.T) {
	for want, other := range map[string]*Variant{
		"Against a, b gives 18% less cost and 18 fewer evictions.":           variantOf("b", 81, 82, 83),
		"Against a, c shows no difference that stands out from the noise.":   variantOf("c", 70, 85, 98),
		"Against a, d shows no difference that stands out from the noise.":   variantOf("d", 100, 100, 100),
		"e cannot be told from a, as that takes two runs of each that pass.": variantOf("e", 10),
	} {
		c := Comparison{Variants: []*Variant{variantOf("a", 99, 100, 101), other}}
		if c.Conclude(); c.Findings[0] != want {
			t.Errorf("got %q, want %q", c.Findings[0], want)
		}
	}
}

func TestNoiseIsSeldomReadAsADifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sample := func() Spread {
		return spreadOf([]float64{100 + 10*random.NormFloat64(), 100 + 10*random.NormFloat64(), 100 + 10*random.NormFloat64()})
	}
	const trials = 5000
	mistakes := 0
	for range trials {
		if sample().differsFrom(sample()) {
			mistakes++
		}
	}
	if mistakes == 0 || mistakes > trials/20 {
		t.Errorf("%d of %d pairs of like runs differ", mistakes, trials)
	}
}

func TestAComparisonLeavesOutARunThatFailedAndKeepsTextAsText(t *testing.T) {
	c := Comparison{Name: markup, Variants: []*Variant{variantOf("a", 10, 10, 1), variantOf(markup, 5, 5), {Name: "never run"}}}
	failed := c.Variants[0].Runs[2]
	failed.Passed, failed.Steps = false, []Step{{Text: "assert 1 pod", Outcome: Failed, Failure: "found none\nmore"}}
	failed.Pace = &Pace{Speed: 60, AutoscalerLoop: 30}
	c.Conclude()
	var text, page strings.Builder
	must.Succeed(t, errors.Join(c.WriteText(&text), c.WriteHTML(&page)))
	for _, want := range []string{"2 of 3", "50% less cost", `Run 3 of a failed, and is left out: "assert 1 pod": found none` + "\n", "did not keep up with speed 60", "--speed 10."} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
	if got := page.String(); strings.Contains(got, "<script") || strings.Contains(got, "ZgotmplZ") ||
		!strings.Contains(got, `d="M0 100H0V0H50V50H100"`) || !strings.Contains(got, `<b class="scale-down" style="left: 50%"`) {
		t.Errorf("the page is\n%s", got)
	}
}
