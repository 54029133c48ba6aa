package main

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/terminal"
)

// shouldAsk spares a script that has named its cluster.
func shouldAsk(cmd *cobra.Command, cluster chosenCluster) bool {
	return terminal.Is(cmd.InOrStdin()) && (terminal.Typed() || !cluster.target.Named)
}

func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErr(question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing has been deleted; --yes goes on without asking")
		}
		return nil
	case <-cmd.Context().Done():
		return context.Canceled
	}
}
