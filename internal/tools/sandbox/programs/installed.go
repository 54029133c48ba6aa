package programs

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	// oldestEtcd is the first with which the API server can stream lists, as current controllers ask it to.
	oldestEtcd     = "3.5.13"
	versionTimeout = 30 * time.Second
)

// installed returns the paths of the programs that the host has, and for each of the others, why it has none.
func installed(ctx context.Context) (paths, lacking map[string]string, err error) {
	paths, lacking = map[string]string{}, map[string]string{}
	kubernetes, err := installedKubernetes()
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(paths, kubernetes)
	if kubernetes == nil {
		for _, name := range kubernetesPrograms {
			lacking[name] = "no directory on PATH has all the Kubernetes programs"
		}
	}
	if path, err := installedEtcd(ctx); err == nil {
		paths[etcd] = path
	} else {
		lacking[etcd] = err.Error()
	}
	return paths, lacking, nil
}

// installedKubernetes takes all of the programs from one directory, or none, so that releases are not mixed.
func installedKubernetes() (map[string]string, error) {
	if named := os.Getenv(KubernetesVariable); named != "" {
		dir, err := filepath.Abs(named)
		if err != nil {
			return nil, err
		}
		paths, missing := kubernetesIn(dir)
		if missing != "" {
			return nil, fmt.Errorf("%s is not installed: put it in %s, or unset $%s", missing, named, KubernetesVariable)
		}
		return paths, nil
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// Like exec.LookPath, this runs nothing for being in the working directory.
		if paths, missing := kubernetesIn(dir); missing == "" && filepath.IsAbs(dir) {
			return paths, nil
		}
	}
	return nil, nil
}

func kubernetesIn(dir string) (paths map[string]string, missing string) {
	paths = map[string]string{}
	for _, name := range kubernetesPrograms {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			return nil, name
		}
		paths[name] = path
	}
	return paths, ""
}

func installedEtcd(ctx context.Context) (string, error) {
	path, err := exec.LookPath(etcd)
	if err != nil {
		return "", fmt.Errorf("%s is not installed", etcd)
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, path, "--version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s --version failed (%w)", path, err)
	}
	var release string
	_, _ = fmt.Sscanf(string(output), "etcd Version: %s", &release) // Parsing reports an empty one.
	if found, err := version.ParseGeneric(release); err != nil || found.LessThan(version.MustParseGeneric(oldestEtcd)) {
		return "", fmt.Errorf("%s is release %q, and the sandbox needs %s or newer", path, release, oldestEtcd)
	}
	return path, nil
}
