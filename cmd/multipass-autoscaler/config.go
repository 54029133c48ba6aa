package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/service/autoscaler"
	"multipass-autoscaler/internal/service/target"
	"multipass-autoscaler/internal/tools/sandbox"
	"multipass-autoscaler/masterkube"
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
			flags, err := g.withFile(args)
			if err != nil {
				return err
			}
			here, _ := config.FileHere() // With two of them, one is the default.
			path := cmp.Or(flags.Config, here, config.DefaultFile)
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
		Long: `List every problem of the configuration, or print it with its defaults filled in and its secrets hidden.

It runs the checks of serve if the file has a kubeconfig, and otherwise those of up. Both include the sandbox's.
It asks neither Multipass nor the network: doctor does that.`,
		Args: cobra.MaximumNArgs(1),
	}
	command := cmd.Flags().String("for", "", "run only the checks of this `COMMAND`: up, serve or sandbox")
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags, err := g.withFile(args)
		if err != nil {
			return err
		}
		found, err := target.Find(cmd.Context(), flags, target.Apply)
		if errors.Is(err, target.ErrOwned) {
			// A draft beside the file in use is worth checking too.
			cmd.PrintErrln("Warning:", err)
		} else if err != nil {
			return err
		}
		if err := checkFor(cmd, *command, found); err != nil {
			return err
		}
		printWarnings(cmd, found.Config)
		return printConfig(cmd, output, found.Config, *command)
	}
	return cmd
}

func checkFor(cmd *cobra.Command, command string, found target.Target) error {
	if command == "sandbox" {
		return sandbox.CheckWith(found.Config, os.Getenv(sandbox.AutoscalerVariable))
	}
	cluster, err := clusterOf(cmd, found)
	switch {
	case err != nil:
		return err
	case command == "serve", command == "" && found.Config.Kubeconfig != "":
		return checkForServe(found.Config)
	case command != "up" && command != "":
		return usageErrorf("--for takes up, serve or sandbox, not %q", command)
	}
	err, sandboxErr := cluster.Check(cmd.Context(), masterkube.Create), sandbox.Check(found.Config)
	switch {
	case command == "up":
		return err
	case err != nil && sandboxErr == nil:
		return fmt.Errorf("%w\nThat is what `up` would say. If the file is for the sandbox alone, add --for sandbox", err)
	}
	return cmp.Or(err, sandboxErr)
}

func printWarnings(cmd *cobra.Command, cfg *config.Config) {
	for _, warning := range cfg.Warnings() {
		cmd.PrintErrln("Warning:", warning)
	}
}

// withFile takes the argument FILE in the place of --config.
func (g *globals) withFile(args []string) (target.Flags, error) {
	flags := g.flags
	if len(args) > 0 && flags.Config != "" && flags.Config != args[0] {
		return flags, usageErrorf("name the file once: as an argument, or with --config")
	} else if len(args) > 0 {
		flags.Config = args[0]
	}
	return flags, nil
}

// autoscalerInEffect is what a config makes of the autoscaler.
type autoscalerInEffect struct {
	// Release is an image, or else says what decides.
	Release string   `json:"release"`
	Flags   []string `json:"flags"`
}

func autoscalerRelease(cfg *config.Config, command string) (string, error) {
	switch program := os.Getenv(sandbox.AutoscalerVariable); {
	case command == "sandbox" && program != "":
		return fmt.Sprintf("%q, as $%s says", program, sandbox.AutoscalerVariable), nil
	case !cfg.Autoscaler.Deploy:
		return "the one that you run, as autoscaler.deploy is false", nil
	case command == "sandbox":
		return autoscaler.Image(cfg.Autoscaler, sandbox.KubernetesVersion)
	case cfg.Kubeconfig != "" && cfg.Autoscaler.Version+cfg.Autoscaler.Image == "":
		return "the release that matches the cluster", nil
	}
	return autoscaler.Image(cfg.Autoscaler, cfg.KubernetesVersion)
}

func printConfig(cmd *cobra.Command, output *outputFormat, cfg *config.Config, command string) error {
	release, releaseErr := autoscalerRelease(cfg, command)
	asYAML, yamlErr := cfg.YAML()
	var keys map[string]any
	if err := cmp.Or(releaseErr, yamlErr, yaml.Unmarshal(asYAML, &keys, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d })); err != nil {
		return fmt.Errorf("print the config: %w", err)
	}
	inEffect := autoscalerInEffect{Release: release, Flags: autoscaler.Shown(cfg, autoscaler.Args(cfg, "", nil))}
	keys["autoscalerInEffect"] = inEffect
	return output.print(cmd, keys, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s# Autoscaler: %s\n# Its flags:\n", asYAML, release)
		for _, flag := range inEffect.Flags {
			fmt.Fprintf(w, "#   %s\n", strings.Trim(strconv.Quote(flag), `"`))
		}
		return err
	})
}
