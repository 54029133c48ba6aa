package main

import (
	"fmt"
	"runtime"
)

const (
	kubernetesVersion = "1.34.3"
	grpcurlVersion    = "1.9.3"
	bufVersion        = "1.66.0"
	pySpyVersion      = "0.4.2"
)

func serverPrograms() []string {
	programs := []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"}
	if runtime.GOOS == "linux" {
		// A test has it read our configuration.
		programs = append(programs, "kubeadm")
	}
	return programs
}

// condaPackages maps each package to the programs that we take from it and from what it depends on.
func condaPackages() map[string][]string {
	packages := map[string][]string{
		"kubernetes-server=" + kubernetesVersion: serverPrograms(),
		"kubernetes-client=" + kubernetesVersion: {"kubectl"},
		"grpcurl=" + grpcurlVersion:              {"grpcurl"},
		"buf=" + bufVersion:                      {"buf"},
	}
	if runtime.GOOS == "linux" {
		// Only the end-to-end tests need it. Without conda, they ask for `pip install py-spy`.
		packages["py-spy="+pySpyVersion] = []string{"py-spy"}
	}
	return packages
}

// releases lists the makers' own downloads for Linux.
func releases(arch string) []release {
	grpcurlArch, bufArch := arch, "aarch64"
	if arch == "amd64" {
		grpcurlArch, bufArch = "x86_64", "x86_64"
	}
	all := []release{
		onGitHub("grpcurl", "fullstorydev/grpcurl", grpcurlVersion,
			"grpcurl_"+grpcurlVersion+"_linux_"+grpcurlArch+".tar.gz", "grpcurl_"+grpcurlVersion+"_checksums.txt"),
		onGitHub("buf", "bufbuild/buf", bufVersion,
			"buf-Linux-"+bufArch, "sha256.txt"),
	}
	for _, program := range append(serverPrograms(), "kubectl") {
		url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", kubernetesVersion, arch, program)
		all = append(all, release{program: program, url: url, checksumsURL: url + ".sha256"})
	}
	return all
}

func onGitHub(program, repository, version, asset, checksums string) release {
	base := fmt.Sprintf("https://github.com/%s/releases/download/v%s/", repository, version)
	return release{program: program, url: base + asset, checksumsURL: base + checksums}
}
