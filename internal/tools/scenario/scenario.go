// Package scenario runs scripted tests of scheduling and autoscaling. It reads the files of nodus,
// and adds steps for node groups.
package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"multipass-autoscaler/internal/base/manifest"
	"multipass-autoscaler/internal/base/yamlfile"
	"multipass-autoscaler/internal/tools/fakenode"
	"multipass-autoscaler/internal/tools/pace"
)

// Files names a scenario's files. Nodes and Pods may be empty.
type Files struct {
	Scenario, Nodes, Pods string
}

// Scenario is a list of steps, with all that they refer to read and checked.
type Scenario struct {
	// Config is the path of the config that it is written for, if it names one.
	Config     string
	name, file string
	speed      pace.Speed
	steps      []step
	classes    classes
	// manifests holds each file's objects, by the path that the steps give.
	manifests map[string][]manifest.Object
	// namespaces holds those that the manifests make.
	namespaces map[string]bool
}

type step struct {
	line   int
	text   string
	action action
	// setup marks one that comes before the clock starts.
	setup bool
}

// action is what a step does.
type action interface {
	run(context.Context, *runner) error
}

// batch is what a step says of some pods or nodes.
type batch struct {
	count int
	class string
}

// tooFew is for a step that would change or delete more than the scenario has.
const tooFew = "found only %d that this scenario created"

// Load reads a scenario, and reports every step that is wrong.
func Load(files Files) (*Scenario, error) {
	s := &Scenario{file: files.Scenario, manifests: map[string][]manifest.Object{}, namespaces: map[string]bool{}}
	document, err := s.classes.load(files.Scenario, files.Nodes, files.Pods)
	if err != nil {
		return nil, err
	}
	var content struct {
		Name                 string
		Config, Setup, Steps yaml.Node
	}
	if err := document.Decode(&content); err != nil {
		return nil, fmt.Errorf("%s: %w", s.file, err)
	}
	if content.Steps.Kind != yaml.SequenceNode || len(content.Steps.Content) == 0 {
		return nil, fmt.Errorf(`%s:%d: expected "steps", with a list of at least one step`, s.file, max(1, content.Steps.Line))
	}
	s.name = cmp.Or(content.Name, filepath.Base(s.file))
	if path := &content.Config; path.Kind == yaml.MappingNode || path.Kind == yaml.SequenceNode {
		return nil, fmt.Errorf(`%s:%d: expected the path of a file under "config"`, s.file, path.Line)
	} else if !path.IsZero() && !yamlfile.IsNull(path) {
		s.Config = s.beside(path.Value)
	}
	if setup := &content.Setup; setup.Kind != yaml.SequenceNode && !setup.IsZero() && !yamlfile.IsNull(setup) {
		return nil, fmt.Errorf(`%s:%d: expected a list of steps under "setup"`, s.file, setup.Line)
	}
	var problems []error
	for i, item := range slices.Concat(content.Setup.Content, content.Steps.Content) {
		problems = append(problems, s.addStep(item, i < len(content.Setup.Content)))
	}
	return s, joinProblems(problems)
}

// At returns the scenario with its time passing faster. The setup keeps its patience, as it is all work.
func (s *Scenario) At(speed pace.Speed) *Scenario {
	hurried := *s
	hurried.speed, hurried.steps = speed, slices.Clone(s.steps)
	for i, step := range hurried.steps {
		patience := speed
		if step.setup {
			patience = 1
		}
		hurried.steps[i].action, _ = parseStepAt(step.text, speed, patience) // Load has checked it.
	}
	return &hurried
}

func (s *Scenario) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.file), path)
}

// onlyFakeNodes is true for a plain test of scheduling, whose pods are kept off any real nodes.
func (s *Scenario) onlyFakeNodes() bool {
	return has[createNodes](s) && !slices.ContainsFunc(s.steps, func(s step) bool { return groupOf(s.action) != "" })
}

func (s *Scenario) addStep(item *yaml.Node, setup bool) error {
	next := step{line: item.Line, setup: setup}
	if item.Decode(&next.text) != nil {
		return fmt.Errorf(`%s:%d: expected one line of text, such as "assert 2 pods"; put a step that has a colon in quotes`, s.file, item.Line)
	}
	var err error
	next.action, err = parseStep(next.text)
	if err == nil {
		err = s.resolve(next.action)
	}
	if err == nil && setup {
		err = checkSetup(next.action)
	}
	if err != nil {
		return s.stepError(next, err)
	}
	s.steps = append(s.steps, next)
	return nil
}

func (s *Scenario) stepError(at step, err error) error {
	return fmt.Errorf("%s:%d: %.200q: %w", s.file, at.line, at.text, err)
}

func checkSetup(a action) error {
	load, _ := a.(setLoad)
	_, expectsAutoscaler := a.(standIn)
	if _, timed := a.(pauseUntil); timed || expectsAutoscaler || load.over > 0 {
		return errors.New("the clock and the autoscaler start after the setup, so move this to the steps")
	}
	return nil
}

// resolve finds the class or the file that an action needs.
func (s *Scenario) resolve(a action) error {
	switch a := a.(type) {
	case assertCount:
		return s.refuseStateAsClass(a)
	case createNodes:
		return requireClass(s.classes.nodes, a.class, nodeKind)
	case deleteNodes:
		if !has[createNodes](s) {
			return errors.New("no earlier step creates nodes, and a scenario deletes only what it created; to shrink a node group, scale it")
		}
	case createPods:
		return requireClass(s.classes.pods, a.class, podKind)
	case createInstances:
		return s.loadManifest(a.path)
	case applyManifest:
		return s.loadManifest(a.path)
	case patchObject:
		return checkScripts(a.content())
	case deleteInstances:
		if !slices.ContainsFunc(s.steps, func(earlier step) bool {
			made, creates := earlier.action.(createInstances)
			return creates && made.path == a.path
		}) {
			return fmt.Errorf("no earlier step creates an instance of %s, and a scenario deletes only what it created", a.path)
		}
	}
	return nil
}

// refuseStateAsClass catches "assert 0 pending pods", which would pass whatever the pods do.
func (s *Scenario) refuseStateAsClass(a assertCount) error {
	_, isPodClass := s.classes.pods[a.class]
	_, isNodeClass := s.classes.nodes[a.class]
	for _, state := range statesOf(a.kind) {
		if strings.EqualFold(state, a.class) && !isPodClass && !isNodeClass {
			return fmt.Errorf(`no class is named %s: for the state, write "%ss are %s"`, a.class, a.kind, state)
		}
	}
	return nil
}

func (s *Scenario) loadManifest(path string) error {
	if s.manifests[path] != nil {
		return nil
	}
	data, err := readFile(s.beside(path))
	if err != nil {
		return err
	}
	objects, err := manifest.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(objects) == 0 {
		return fmt.Errorf("%s holds no object", path)
	}
	for _, object := range objects {
		if object.GetKind() == "Namespace" {
			s.namespaces[object.GetName()] = true
		}
		if err := checkScripts(object.Object); err != nil {
			return fmt.Errorf("%s: %s %s: %w", path, object.GetKind(), object.GetName(), err)
		}
	}
	s.manifests[path] = objects
	return nil
}

// checkScripts checks the labels with which an object's pods script their end.
func checkScripts(object any) (err error) {
	eachLabels(object, func(labels map[string]string) {
		_, mistake := fakenode.ReadScript(labels)
		err = cmp.Or(err, mistake)
	})
	return err
}

// has reports whether any step's action is of a type.
func has[Action any](s *Scenario) bool {
	return slices.ContainsFunc(s.steps, func(step step) bool {
		_, is := step.action.(Action)
		return is
	})
}
