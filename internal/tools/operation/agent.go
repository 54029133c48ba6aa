package operation

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"time"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/tools/guestshell"
)

const (
	guestRoot = "/var/lib/multipass-autoscaler/operations"
	// agentTimeout bounds all that the agent does besides running an Operation.
	agentTimeout = 2 * time.Minute
	// maxOutput bounds both the output and the results of one run on one node.
	maxOutput = 256 << 10
)

var (
	//go:embed guest/agent.py
	agentSource string
	//go:embed guest/launcher.py
	launcherSource string
)

// request is for the agent, the program that does our work in a guest. The agent travels with each
// request, so it is never out of date.
type request struct {
	Operations map[string]map[string]string `json:"operations"`
	// Without a Call, every other Operation is removed.
	Call *call `json:"call,omitempty"`
}

type call struct {
	Name           string            `json:"name"`
	Kind           string            `json:"kind"`
	Entry          string            `json:"entry"`
	Args           []string          `json:"args"`
	Context        map[string]string `json:"context"`
	TimeoutSeconds float64           `json:"timeoutSeconds"`
	MaxOutput      int               `json:"maxOutput"`
}

type reply struct {
	ExitCode   int32  `json:"exitCode"`
	TimedOut   bool   `json:"timedOut"`
	Output     string `json:"output"`
	OutputCut  bool   `json:"outputCut"`
	Results    string `json:"results"`
	ResultsCut bool   `json:"resultsCut"`
}

// mirror leaves exactly these Operations on a node.
func mirror(ctx context.Context, shell guestshell.Shell, all set) error {
	_, err := ask(ctx, shell, all, nil, agentTimeout)
	return err
}

// invoke installs this version of the Operation if need be, and runs it.
func invoke(ctx context.Context, shell guestshell.Shell, op Operation, values map[string]string) (reply, error) {
	args := make([]string, len(op.ArgKeys))
	for i, key := range op.ArgKeys {
		args[i] = values[key]
	}
	return ask(ctx, shell, set{op.Name: op}, &call{
		Name: op.Name, Kind: op.Kind, Entry: op.entry, Args: args, Context: values,
		TimeoutSeconds: op.Timeout.Seconds(), MaxOutput: maxOutput,
	}, op.Timeout+agentTimeout)
}

func ask(ctx context.Context, shell guestshell.Shell, ops set, call *call, timeout time.Duration) (reply, error) {
	question := request{Operations: map[string]map[string]string{}, Call: call}
	for name, op := range ops {
		question.Operations[name] = op.files
	}
	encoded, err := json.Marshal(question)
	if err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := shell(ctx, guest.Script{
		Name:  "operations",
		Body:  `python3 -I agent.py "$1" <request.json`,
		Args:  []string{guestRoot},
		Files: map[string]string{"agent.py": agentSource, "launcher.py": launcherSource, "request.json": string(encoded)},
	})
	if err != nil {
		return reply{}, err
	}
	var answer reply
	if err := json.Unmarshal(output, &answer); err != nil {
		return reply{}, fmt.Errorf("reading the guest's answer %.200q: %w", output, err)
	}
	return answer, nil
}
