// Package load serves the metrics API for pods that run no container. A workload's annotations give its total
// load, which its Ready pods share.
package load

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/internal/base/config"
)

// Resources are those that a load can be of.
func Resources() []corev1.ResourceName {
	return []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
}

// Annotation names the one that holds a Load, on a Deployment or a StatefulSet.
func Annotation(of corev1.ResourceName) string {
	return "multipass-autoscaler.io/" + string(of) + "-load"
}

// Load is an amount that moves in a straight line between two times, and is steady before and after them.
type Load struct {
	From, To     resource.Quantity
	Start, Until time.Time
}

// Parse reads what String writes.
func Parse(text string) (l Load, err error) {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	switch {
	case len(words) == 1:
		l.To, err = ParseAmount(words[0])
		return l, err
	case len(words) != 6 || words[1] != "at" || words[4] != "at":
		return l, fmt.Errorf("%.100q is neither an amount, such as 500m, nor AMOUNT at TIME, AMOUNT at TIME", text)
	}
	var problems [4]error
	l.From, problems[0] = ParseAmount(words[0])
	l.Start, problems[1] = time.Parse(time.RFC3339, words[2])
	l.To, problems[2] = ParseAmount(words[3])
	l.Until, problems[3] = time.Parse(time.RFC3339, words[5])
	return l, cmp.Or(problems[:]...)
}

// ParseAmount reads a quantity whose thousandths are far from overflow.
func ParseAmount(text string) (resource.Quantity, error) {
	amount, err := config.ParseQuantity(text)
	if err == nil && (amount.Sign() < 0 || amount.CmpInt64(1<<50) > 0) {
		err = fmt.Errorf("%s is out of range; use 0 to 1Pi", text)
	}
	return amount, err
}

func (l Load) String() string {
	if l.Until.IsZero() {
		return l.To.String()
	}
	return fmt.Sprintf("%s at %s, %s at %s", &l.From, l.Start.UTC().Format(time.RFC3339Nano), &l.To, l.Until.UTC().Format(time.RFC3339Nano))
}

// MilliAt returns the amount at a time, in thousandths.
func (l Load) MilliAt(now time.Time) int64 {
	from, to := l.From.MilliValue(), l.To.MilliValue()
	switch {
	case !now.Before(l.Until):
		return to
	case !now.After(l.Start):
		return from
	}
	return from + int64(float64(to-from)*float64(now.Sub(l.Start))/float64(l.Until.Sub(l.Start)))
}
