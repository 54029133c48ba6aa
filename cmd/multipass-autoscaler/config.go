package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
		kubernetes := found.Config.KubernetesVersion
		if *command == "sandbox" {
			kubernetes = sandbox.KubernetesVersion
		}
		return printConfig(cmd, output, found.Config, kubernetes)
	}
	return cmd
}

func checkFor(cmd *cobra.Command, command string, found target.Target) error {
	if command == "sandbox" {
		return sandbox.Check(found.Config)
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

// autoscalerInEffect is what a config makes of the autoscaler, for a version of Kubernetes.
type autoscalerInEffect struct {
	Kubernetes string   `json:"kubernetes"`
	Image      string   `json:"image"`
	Flags      []string `json:"flags"`
}

func printConfig(cmd *cobra.Command, output *outputFormat, cfg *config.Config, kubernetes string) error {
	image, imageErr := autoscaler.Image(cfg.Autoscaler, kubernetes)
	asYAML, yamlErr := cfg.YAML()
	var keys map[string]any
	if err := cmp.Or(imageErr, yamlErr, yaml.Unmarshal(asYAML, &keys, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d })); err != nil {
		return fmt.Errorf("print the config: %w", err)
	}
	inEffect := autoscalerInEffect{Kubernetes: kubernetes, Image: image, Flags: autoscaler.Shown(cfg, autoscaler.Args(cfg, "", nil))}
	keys["autoscalerInEffect"] = inEffect
	return output.print(cmd, keys, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s# With Kubernetes %s, the autoscaler is %s, with these flags:\n", asYAML, kubernetes, image)
		for _, flag := range inEffect.Flags {
			fmt.Fprintf(w, "#   %s\n", strings.Trim(strconv.Quote(flag), `"`))
		}
		return err
	})
}
