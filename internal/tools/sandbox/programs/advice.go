package programs

import (
	"context"
	"errors"
	"fmt"
	"runtime"
)

// ErrLinuxOnly says that no program can be fetched for this host.
var ErrLinuxOnly = errors.New("its image runs only on Linux")

const (
	mirrorAdvice  = "check your network and $HTTPS_PROXY, name a mirror in the config's mirrors.registries, or "
	windowsAdvice = "run the sandbox in WSL"
)

// explain adds the ways round a failure, unless the caller has given up.
func explain(ctx context.Context, lack string, err error, advice func(goos string) string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s, and %w: %s", lack, err, advice(runtime.GOOS))
}

func controlPlaneAdvice(goos string) string {
	const onPath = "put etcd " + oldestEtcd + " or newer on PATH, and a directory with kube-apiserver, kube-scheduler and kube-controller-manager"
	switch goos {
	case "linux":
		return mirrorAdvice + onPath
	case "windows":
		return windowsAdvice
	}
	return onPath + " (Homebrew has etcd, and conda-forge's kubernetes-server has the others)"
}

func autoscalerAdvice(goos string) string {
	const own = "set $" + AutoscalerVariable + " to a program of your own"
	switch goos {
	case "linux":
		return mirrorAdvice + own
	case "windows":
		return windowsAdvice
	}
	return own + ", built from github.com/kubernetes/autoscaler"
}
