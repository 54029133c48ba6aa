package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/config"
)

func newConfigCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Write or check a configuration file"}
	cmd.AddCommand(newConfigInitCommand(g), newConfigCheckCommand(g))
	return cmd
}

func newConfigInitCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented file that holds the defaults",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := cmp.Or(configPath(g, args), config.DefaultFile)
			if err := config.WriteStarter(path); err != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s. Edit it, then try it with `multipass-autoscaler config check`.\n", path)
			return nil
		},
	}
}

func newConfigCheckCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "List every problem of the configuration, or print it with its defaults filled in",
		Args:  cobra.MaximumNArgs(1),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(configPath(g, args))
		if err != nil {
			return err
		}
		if cfg.Budget, err = cfg.Budget.OrHostDefault(); err != nil {
			return err
		}
		printWarnings(cmd, cfg)
		return printConfig(cmd, output, cfg)
	}
	return cmd
}

func printWarnings(cmd *cobra.Command, cfg *config.Config) {
	for _, warning := range cfg.Warnings() {
		cmd.PrintErrln("Warning:", warning)
	}
}

func configPath(g *globals, args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return g.configFlag
}

func printConfig(cmd *cobra.Command, output *outputFormat, cfg *config.Config) error {
	asYAML, err := cfg.YAML()
	if err != nil {
		return fmt.Errorf("print the config: %w", err)
	}
	asJSON, err := yaml.YAMLToJSON(asYAML)
	if err != nil {
		return fmt.Errorf("print the config: %w", err)
	}
	return output.print(cmd, json.RawMessage(asJSON), func(w io.Writer) error {
		_, err := w.Write(asYAML)
		return err
	})
}
