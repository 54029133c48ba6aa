package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/proto/adminpb"
)

func newImageCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "image", Short: "Put container images on the nodes"}
	cmd.AddCommand(newImageLoadCommand(g))
	return cmd
}

func newImageLoadCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Put an image archive on every node, present and future",
		Long: `Put an image archive on every node, present and future.

The provider keeps a copy. Pods use the image if their imagePullPolicy is IfNotPresent or Never,
so give it a tag other than latest.`,
		Example: `  docker save -o app.tar app:1.0
  multipass-autoscaler image load app.tar`,
		Args: namedArgs("FILE"),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		path, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file; make an archive of an image with `docker save -o FILE IMAGE`", args[0])
		}
		cmd.PrintErrf("Loading %s into the running VMs.\n", args[0])
		if _, err := client.LoadImage(cmd.Context(), &adminpb.LoadImageRequest{Path: path}); err != nil {
			return carriesOn(err)
		}
		return output.printLine(cmd, map[string]string{"loaded": path}, "Loaded %s. New nodes get it before they join.", args[0])
	})
	return cmd
}
