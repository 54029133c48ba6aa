// Package operation keeps the code of Operation resources on every running VM, and runs it there.
package operation

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	kindScript   = "script"
	kindFunction = "function"

	defaultTimeoutSeconds = 30
	scriptFile            = "script"
)

var plainFileName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,254}$`)

// Operation is one version of an Operation resource.
type Operation struct {
	Name    string
	Kind    string
	Timeout time.Duration
	ArgKeys []string
	// Version is a digest of the files, which are all that a node holds.
	Version string
	// Unsupported says why the Operation is on no node. Only another's definition admits such a one.
	Unsupported error

	files     map[string]string
	entry     string
	resultKey string
}

type processor struct {
	TimeoutSeconds int32 `json:"timeoutSeconds"`
	ScriptRunner   *struct {
		Script             string   `json:"script"`
		ArgKeys            []string `json:"argKeys"`
		OperationResultKey string   `json:"operationResultKey"`
	} `json:"scriptRunner"`
	Function *struct {
		Runtime    string            `json:"runtime"`
		CodeSource map[string]string `json:"codeSource"`
	} `json:"function"`
}

func parse(object *unstructured.Unstructured) Operation {
	op := Operation{Name: object.GetName()}
	var resource struct {
		Spec struct {
			Processor processor `json:"processor"`
		} `json:"spec"`
	}
	op.Unsupported = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &resource)
	if op.Unsupported == nil {
		op.Unsupported = op.read(resource.Spec.Processor)
	}
	if op.Unsupported == nil {
		op.Version = digest(op.files)
	}
	return op
}

func (op *Operation) read(p processor) (err error) {
	op.Timeout = time.Duration(cmp.Or(max(p.TimeoutSeconds, 0), defaultTimeoutSeconds)) * time.Second
	switch {
	case (p.ScriptRunner == nil) == (p.Function == nil):
		return errors.New("it needs exactly one of scriptRunner and function")
	case p.ScriptRunner != nil:
		op.Kind, op.entry = kindScript, scriptFile
		op.files = map[string]string{scriptFile: p.ScriptRunner.Script}
		op.ArgKeys, op.resultKey = p.ScriptRunner.ArgKeys, p.ScriptRunner.OperationResultKey
		return nil
	default:
		op.Kind, op.files = kindFunction, p.Function.CodeSource
		op.entry, err = functionEntry(p.Function.Runtime, op.files)
		return err
	}
}

// functionEntry checks a function and names the file to call.
func functionEntry(runtime string, files map[string]string) (string, error) {
	// Each spelling comes from a generation of KubeDiag with its own entry point, which wins a tie.
	entries, known := map[string][]string{
		"Python3": {"function.py", "handler.py"},
		"python3": {"handler.py", "function.py"},
	}[runtime]
	if !known {
		return "", fmt.Errorf("its runtime is %q, not Python3", runtime)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !plainFileName.MatchString(name) {
			return "", fmt.Errorf("its codeSource key %q is not a plain file name", name)
		}
	}
	for _, entry := range entries {
		if _, ok := files[entry]; ok {
			return entry, nil
		}
	}
	return "", fmt.Errorf("its codeSource has neither %s", strings.Join(entries, " nor "))
}

func digest(files map[string]string) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%s/%d/%s", name, len(files[name]), files[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:6])
}

// set holds Operations by name.
type set map[string]Operation

func (s set) supported() set {
	supported := maps.Clone(s)
	maps.DeleteFunc(supported, func(_ string, op Operation) bool { return op.Unsupported != nil })
	return supported
}
