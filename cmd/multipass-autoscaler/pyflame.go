package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const pyflameName = "kubectl-pyflame"

// commandFor returns the command that a link or copy of the program with this path stands for.
func commandFor(program string) *cobra.Command {
	if strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe") == pyflameName {
		return newPyflameCommand()
	}
	return newRootCommand()
}

// newPyflameCommand is flame with the defaults of the kubectl plugin of that name.
func newPyflameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:           pyflameName + " -p POD",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pyflame"},
		Short:         "Draw a flame graph of a Python process in a running pod",
		Example:       "  kubectl pyflame -n shop -p api-5d8f7 -m gunicorn -s 30",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	f := &flameCommand{
		cluster: flameCluster{globals: addGlobalFlags(cmd), defaultNamespace: metav1.NamespaceDefault},
		seconds: 1, defaultStem: "pyflame",
	}
	f.bind(cmd).RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().NFlag() == 0 {
			return cmd.Help()
		}
		return f.run(cmd)
	}
	return cmd
}
