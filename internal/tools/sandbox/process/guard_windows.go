package process

import "os/exec"

// guard does nothing on Windows, for which Kubernetes publishes no control plane.
type guard struct{}

func newGuard() (*guard, error) { return &guard{}, nil }

func (*guard) cover(*exec.Cmd) {}

func (*guard) release() {}
