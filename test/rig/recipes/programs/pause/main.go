//go:build linux

// Pause holds a pod's namespaces open until it is told to end.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if len(os.Args) > 1 { // kubeadm tries a cluster with "pause -v".
		return
	}
	signal.Ignore(syscall.SIGCHLD) // The kernel then reaps the orphans of a pod that shares its processes.
	end := make(chan os.Signal, 1)
	signal.Notify(end, syscall.SIGINT, syscall.SIGTERM)
	<-end
}
