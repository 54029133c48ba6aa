package report

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const markup = `<script>alert("&")</script>`

func failedRun() *Result {
	return &Result{
		Name: markup, Seconds: 10, CleanupFailure: "no API server",
		Steps: []Step{
			{Text: "wait 1s", Outcome: Passed},
			{Text: markup, Outcome: Failed, Failure: "found none\n" + markup},
			{Text: "wait 1s", Outcome: Skipped},
		},
		Timeline: Timeline{
			Pending:  Series{{0, 0}, {1, 4}, {5, 1}},
			Machines: []*Machine{{Name: markup, Phases: []Phase{{"pending", -9}, {"running", -2}, {"draining", 6}}, Gone: 7}},
		},
	}
}

func TestJUnit(t *testing.T) {
	var text strings.Builder
	if err := (Suite{failedRun()}).WriteJUnit(&text); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(text.String()), &got); err != nil {
		t.Fatal(err)
	}
	suite := got.Suite
	if suite.Tests != 4 || suite.Failures != 1 || suite.Errors != 1 || suite.Skipped != 1 || suite.Cases[2].Skipped == nil {
		t.Errorf("got %s", &text)
	}
	if diff := cmp.Diff(&junitProblem{"found none", "found none\n" + markup}, suite.Cases[1].Failure); diff != "" {
		t.Error(diff)
	}
}

func TestHTMLDrawsTheTimelineAndKeepsTextAsText(t *testing.T) {
	var text strings.Builder
	if err := failedRun().WriteHTML(&text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`d="M0 100H0V100H10V0H50V75H100"`,
		`<i class="running" style="left: 0%; width: 60%" title="running for 8.0 s">`,
		`<i class="draining" style="left: 60%; width: 10%"`,
		`<small style="left: 100%">10s</small>`,
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	for _, unwanted := range []string{"<script", "src=", "href=", "ZgotmplZ", `<i class="pending"`} {
		if strings.Contains(text.String(), unwanted) {
			t.Errorf("the page holds %s", unwanted)
		}
	}
}
