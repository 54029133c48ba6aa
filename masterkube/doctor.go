package masterkube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"multipass-autoscaler/internal/base/config"
)

// Verdict is the result of a check.
type Verdict string

// The verdicts.
const (
	Fine    Verdict = "ok"
	Problem Verdict = "problem"
	Skipped Verdict = "skipped"
)

// Finding is what one check saw.
type Finding struct {
	Check string `json:"check"`
	// Host is set where the config lists hosts, and the check is of one.
	Host    string  `json:"host,omitempty"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	// Fix is set for a Problem.
	Fix string `json:"fix,omitempty"`
	// fatal marks a Problem with which no cluster can come up.
	fatal bool
}

// Findings are the results of all checks.
type Findings []Finding

// Write prints a line for each, and one for each fix.
func (findings Findings) Write(w io.Writer) error {
	marks := map[Verdict]string{Fine: "✓", Problem: "✗", Skipped: "-"}
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, " %s %-9s  %s\n", marks[f.Verdict], f.Check, f.Detail)
		if f.Fix != "" {
			fmt.Fprintf(&text, "   %-9s  %s\n", "", f.Fix)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Err is nil if there is no problem.
func (findings Findings) Err() error {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Problem }) {
		return errors.New("fix the problems above, and run doctor again")
	}
	return nil
}

func fine(check, detail string) Finding { return Finding{Check: check, Verdict: Fine, Detail: detail} }

func problem(check, detail, fix string) Finding {
	return Finding{Check: check, Verdict: Problem, Detail: detail, Fix: fix}
}

func fatal(check, detail, fix string) Finding {
	finding := problem(check, detail, fix)
	finding.fatal = true
	return finding
}

// on names the host, where there are hosts.
func (f Finding) on(host config.Host) Finding {
	if f.Host = host.Name; f.Host != "" {
		f.Detail = f.Host + ": " + f.Detail
	}
	return f
}

// Doctor examines the hosts, any provider that runs and, if fromGuest is set, what a guest on each host can reach.
// Where the control plane does not run, it launches a small VM for that, and deletes it again.
func (c Cluster) Doctor(ctx context.Context, fromGuest bool) Findings {
	daemons, others := c.checkHosts(ctx)
	findings := slices.Concat(daemons, others, c.checkSizes(), c.checkProvider(ctx))
	var working []config.Host
	for i, h := range c.Config.AllHosts() {
		if daemons[i].Verdict == Fine {
			working = append(working, h)
		}
	}
	switch {
	case !fromGuest:
		return append(findings, Finding{Check: "guest", Verdict: Skipped, Detail: "not asked for"})
	case len(working) == 0:
		return append(findings, Finding{Check: "guest", Verdict: Skipped, Detail: "it needs Multipass"})
	}
	return append(findings, c.checkFromGuests(ctx, working)...)
}

// preflight fails on what rules a cluster out, and warns of the rest.
func (c Cluster) preflight(ctx context.Context) (remark string, err error) {
	daemons, others := c.checkHosts(ctx)
	findings := slices.Concat(daemons, others, c.checkSizes())
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	var obstacles []string
	for _, finding := range findings {
		text := fmt.Sprintf("%s: %s\n   %s", finding.Check, finding.Detail, finding.Fix)
		if finding.fatal {
			obstacles = append(obstacles, text)
		} else if finding.Verdict == Problem {
			c.Report.Warn(text)
		}
	}
	if len(obstacles) > 0 {
		return "", errors.New(strings.Join(obstacles, "\n"))
	}
	if len(c.Config.Hosts) > 0 {
		return fmt.Sprintf("%d of %d answer", len(slices.DeleteFunc(daemons, func(f Finding) bool { return f.Verdict != Fine })), len(c.Config.Hosts)), nil
	}
	return "Multipass " + findings[0].Detail, nil
}
