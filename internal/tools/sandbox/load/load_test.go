package load

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"multipass-autoscaler/test/must"
)

func TestARampIsReadAsItIsWritten(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 5e8, time.UTC)
	ramp, err := Parse(Load{resource.MustParse("2"), resource.MustParse("500m"), start, start.Add(time.Minute)}.String())
	must.Succeed(t, err)
	for after, want := range map[time.Duration]int64{-time.Hour: 2000, 20 * time.Second: 1500, time.Minute: 500, time.Hour: 500} {
		if got := ramp.MilliAt(start.Add(after)); got != want {
			t.Errorf("after %s: got %d, want %d", after, got, want)
		}
	}
	for _, text := range []string{"", "-1", "1e999", "2 cpu", "1 at noon, 2 at one"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
