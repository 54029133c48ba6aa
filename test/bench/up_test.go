//go:build e2e

package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"text/tabwriter"
	"time"

	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/provider/marks"
	"multipass-autoscaler/test/must"
	"multipass-autoscaler/test/testbed"
)

const (
	linkBitsPerSecond = 100_000_000
	largeImage        = "docker.io/library/large:1"
	largeImageBytes   = 500_000_000
)

// What BenchmarkUp times.
const (
	firstUp   = "the first up"
	largeNode = "a node for a 500 MB image that another has"
	secondUp  = "up after down"
	offlineUp = "up after down, with the link cut"
)

// upRow holds seconds. The release has no figure for what it cannot do, and for what it does as it did the first time.
type upRow struct {
	Case    string          `json:"case"`
	Release *testbed.Spread `json:"release,omitempty"`
	Current testbed.Spread  `json:"current"`
}

// BenchmarkUp takes the last release and this build in turn, over a link of 100 Mbit/s.
func BenchmarkUp(b *testing.B) {
	host.Use(b)
	released := testbed.BuildRelease(b)
	publishLargeImage(b)
	must.Succeed(b, host.OpenPort(testbed.ReleasePort))
	defer host.LimitLink(linkBitsPerSecond)()

	release, current := timings{}, timings{}
	for range *repetitions {
		cli := newUser(b)
		current.firstCluster(b, cli)
		current.upAndDown(b, secondUp, cli)
		mend := host.CutLink()
		current.upAndDown(b, offlineUp, cli)
		mend()
		release.firstCluster(b, newUser(b).WithProgram(released))
	}

	var rows []upRow
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nSeconds at 100 Mbit/s, as median (least-most) of %d\nCASE\tTHE RELEASE\tTHIS BUILD\n", *repetitions)
	for _, name := range []string{firstUp, secondUp, offlineUp, largeNode} {
		r, theirs := upRow{Case: name, Current: testbed.SpreadOf(current[name])}, "-"
		if release[name] != nil {
			r.Release = new(testbed.SpreadOf(release[name]))
			theirs = r.Release.String()
		}
		rows = append(rows, r)
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, theirs, r.Current)
	}
	must.Succeed(b, table.Flush())
	testbed.SaveFigures(b, *figuresPath, rows)
}

func publishLargeImage(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "noise"))
	must.Succeed(b, err)
	defer file.Close()
	_, err = io.CopyN(file, rand.Reader, largeImageBytes)
	must.Succeed(b, err)
	must.Succeed(b, host.PublishImage(largeImage, file.Name()))
}

// newUser has an empty cache, and the default group.
func newUser(b *testing.B) *testbed.CLI {
	return host.NewCLI(b, fmt.Sprintf("budget: {memory: 32Gi, disk: 1Ti}\nautoscaler: {deploy: %t, flags: {scale-down-unneeded-time: 24h}}\n%s",
		os.Getenv(sandbox.AutoscalerVariable) != "", host.ReleaseSettings()))
}

// up shows its steps with their times.
func up(b *testing.B, cli *testbed.CLI) {
	cmd := cli.Command(b.Context(), "up", "--detach")
	cmd.Stderr = os.Stderr
	must.Succeed(b, cmd.Run())
}

type timings map[string][]float64

func (t timings) add(name string, work func()) {
	began := time.Now()
	work()
	t[name] = append(t[name], time.Since(began).Seconds())
	fmt.Fprintf(os.Stderr, "%s: %.1f s\n", name, time.Since(began).Seconds())
}

func (t timings) upAndDown(b *testing.B, name string, cli *testbed.CLI) {
	t.add(name, func() { up(b, cli) })
	cli.Run(b, "down")
}

func (t timings) firstCluster(b *testing.B, cli *testbed.CLI) {
	t.add(firstUp, func() { up(b, cli) })
	cluster := testbed.Connect(b, statedir.Kubeconfig(cli.StateDir))
	addNodeWithPod := func(count string) {
		cli.Run(b, "scale", "small", count)
		pod := testbed.WebPod("large-"+count, map[string]string{marks.GroupLabel: "small"})
		pod.Spec.Containers[0].Image = largeImage
		cluster.CreatePod(b, pod)
		cluster.RunningPod(b, pod.Name)
	}
	addNodeWithPod("1")
	cli.Settle(b)
	t.add(largeNode, func() { addNodeWithPod("2") })
	cli.Run(b, "down")
}
