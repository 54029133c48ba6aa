package flame

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func podProcesses() []Process {
	return []Process{
		{Container: "web", PID: 8, Command: "gunicorn: worker [shop]", python: true},
		{Container: "web", PID: 7, Command: "gunicorn: master [shop]", python: true},
		{Container: "jobs", PID: 7, Command: "python -m celery (beat", python: true},
		{Container: "web", PID: 1, Command: "sh -c gunicorn"},
		{Container: "proxy", PID: 1, Command: "envoy"},
	}
}

func TestPick(t *testing.T) {
	answering := func(text string) Choice { return Choice{Answers: strings.NewReader(text), Questions: io.Discard} }
	for name, test := range map[string]struct {
		choice Choice
		want   string
	}{
		"text with spaces":          {Choice{Match: "-m celery"}, "PID 7 of container jobs"},
		"text with brackets":        {Choice{Match: "worker [shop]"}, "PID 8 of container web"},
		"text that is no pattern":   {Choice{Match: "(beat"}, "PID 7 of container jobs"},
		"a pattern":                 {Choice{Match: "^gun.*master"}, "PID 7 of container web"},
		"grep's alternatives":       {Choice{Match: `envoy\|celery`}, "PID 7 of container jobs"},
		"a PID":                     {Choice{PID: 8}, "PID 8 of container web"},
		"a PID in two containers":   {Choice{PID: 7}, "2 Python processes match; choose one with --pid, and -c where PIDs repeat:"},
		"a PID outside the pod":     {Choice{PID: 4242}, "no process of the pod matches; it has these:"},
		"one that is not Python":    {Choice{Match: "envoy"}, "PID 1 of container proxy is not Python, which is all that py-spy reads; the pod has these:"},
		"several that are not":      {Choice{PID: 1}, "none of these processes is Python, which is all that py-spy reads:"},
		"the busiest by default":    {answering("\n"), "PID 8 of container web"},
		"asked until it is clear":   {answering("7\n1\n; reboot\n jobs/7\r\n"), "PID 7 of container jobs"},
		"the input ends unanswered": {answering(""), "no process was chosen"},
	} {
		process, err := test.choice.pick(t.Context(), podProcesses())
		got := process.String()
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), "\n")
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestQuestionCanBeInterrupted(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Choice{Answers: silent, Questions: io.Discard}).pick(ctx, podProcesses()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
