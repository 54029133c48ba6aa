package report

import (
	"math"
	"slices"
)

// Spread is one measure over the runs of a variant.
type Spread struct {
	Mean float64 `json:"mean"`
	Min  float64 `json:"min"`
	Max  float64 `json:"max"`
	// Differs is set if it is further from the first variant's than noise explains.
	Differs bool `json:"differs"`

	runs int
	// error is the variance of the mean.
	error float64
}

func spreadOf(values []float64) Spread {
	s := Spread{Min: slices.Min(values), Max: slices.Max(values), runs: len(values)}
	for _, value := range values {
		s.Mean += value / float64(s.runs)
	}
	for _, value := range values {
		s.error += (value - s.Mean) * (value - s.Mean) / float64(s.runs*max(s.runs-1, 1))
	}
	return s
}

// leastDifference is a share of the mean. Runs that are alike to the last digit would make any difference count.
const leastDifference = 0.02

// differsFrom is Welch's test at 95%, for ranges that do not overlap.
func (s Spread) differsFrom(other Spread) bool {
	gap := math.Abs(s.Mean - other.Mean)
	if min(s.runs, other.runs) < 2 || s.Min <= other.Max && other.Min <= s.Max || gap < leastDifference*max(s.Mean, other.Mean) {
		return false
	}
	variance := s.error + other.error
	if variance == 0 {
		return true
	}
	freedom := variance * variance / (s.error*s.error/float64(s.runs-1) + other.error*other.error/float64(other.runs-1))
	// Student's t for 1 to 10 degrees of freedom. Beyond that it hardly falls.
	critical := []float64{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23}
	return gap > critical[min(max(int(freedom+1e-9), 1), len(critical))-1]*math.Sqrt(variance)
}

func (s Spread) rangeIn(format func(float64) string) string {
	if format(s.Min) == format(s.Max) {
		return ""
	}
	return format(s.Min) + " to " + format(s.Max)
}
