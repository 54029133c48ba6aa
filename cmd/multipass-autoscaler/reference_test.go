package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var writeReference = flag.Bool("write-reference", false, "rewrite docs/commands.md")

const referenceIntroduction = `# Commands

<!-- Written by "make docs" from the commands' help. -->

Results go to stdout and progress to stderr. The exit code is 0 for success, 1 for a failure, 2 for a mistake in the command
line and 130 after Ctrl-C. A second Ctrl-C ends a command without its clean-up.

With -o json, a command that fails before it has a result prints {"error": TEXT, "exitCode": N}.

[Which cluster a command acts on](cluster.md#which-cluster-a-command-acts-on) is the same for all of them.
Every command takes these flags:
`

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(newRootCommand())
	if *writeReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("docs/commands.md does not match the commands' help: run `make docs` (%v)", err)
	}
}

func reference(root *cobra.Command) string {
	var index, sections strings.Builder
	for _, group := range append(root.Groups(), &cobra.Group{}) {
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describeCommand(&index, &sections, cmd)
			}
		}
	}
	return referenceIntroduction + fenced(root.PersistentFlags().FlagUsages()) + "\n| Command | Does |\n|---|---|\n" + index.String() + sections.String()
}

func describeCommand(index, sections *strings.Builder, cmd *cobra.Command) {
	if cmd.Runnable() && !cmd.Hidden {
		name := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
		fmt.Fprintf(index, "| [%s](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), cmd.Short)
		help := []string{cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short+".")}
		if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
			help = append(help, strings.TrimRight(flags, "\n"))
		}
		if cmd.Example != "" {
			help = append(help, "Examples:\n"+cmd.Example)
		}
		fmt.Fprintf(sections, "\n## %s\n%s", name, fenced(strings.Join(help, "\n\n")))
	}
	for _, child := range cmd.Commands() {
		describeCommand(index, sections, child)
	}
}

func fenced(text string) string {
	return "\n```text\n" + strings.TrimRight(text, "\n") + "\n```\n"
}
