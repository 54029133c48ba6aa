package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    string        `xml:"time,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *struct{}     `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit has a test case for each step, and one for a set-up or clean-up that failed.
func (r *Result) junit() junitSuite {
	suite := junitSuite{
		Name: r.Name, Failures: r.Count(Failed), Skipped: r.Count(Skipped),
		Time: junitTime(r.Seconds), Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
	}
	for i, step := range r.Steps {
		test := junitCase{
			// The number keeps two like steps apart.
			Name: fmt.Sprintf("%d: %s", i+1, step.Text), Class: r.Name, File: r.File, Line: step.Line,
			Time: junitTime(step.Seconds), Failure: newJUnitProblem(step.Failure), Output: step.Note,
		}
		if step.Outcome == Skipped {
			test.Skipped = &struct{}{}
		}
		suite.Cases = append(suite.Cases, test)
	}
	for _, part := range [][2]string{{"set-up", r.SetupFailure}, {"clean-up", r.CleanupFailure}} {
		if problem := newJUnitProblem(part[1]); problem != nil {
			suite.Errors++
			suite.Cases = append(suite.Cases, junitCase{Name: part[0], Class: r.Name, File: r.File, Error: problem})
		}
	}
	suite.Tests = len(suite.Cases)

	return suite
}

// WriteJUnit writes a test suite for each scenario.
func (s Suite) WriteJUnit(w io.Writer) error {
	all := struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}{}
	for _, result := range s {
		all.Suites = append(all.Suites, result.junit())
	}
	document, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}

func newJUnitProblem(text string) *junitProblem {
	if text == "" {
		return nil
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	return &junitProblem{firstLine, text}
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }
