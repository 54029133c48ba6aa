package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/imagesource"
	"multipass-autoscaler/proto/adminpb"
)

func newImageCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "image", Short: "Put your own container images on the nodes"}
	cmd.AddCommand(newImageLoadCommand(g), newImageListCommand(g), newImageRemoveCommand(g))
	return cmd
}

func newImageLoadCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load NAME | FILE | -",
		Short: "Put an image on every node, present and future",
		Long: `Put an image on every node, present and future.

It takes an archive in a file or on stdin, or else the name of an image in Docker or Podman. The provider keeps
a copy, from which each node fetches the layers that it lacks. That copy wins over a registry's image of the
same name, whatever a pod's imagePullPolicy is. Pods that are running keep the image that they started with.`,
		Example: `  multipass-autoscaler image load app:1.0
  multipass-autoscaler image load app.tar
  docker save app:1.0 db:2.0 | multipass-autoscaler image load -`,
		Args: namedArgs("NAME"),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		archive, err := imagesource.Open(cmd.Context(), args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		defer archive.Close()
		cmd.PrintErrf("Loading %s into the running VMs.\n", archive.Origin)
		loaded, err := client.SendImages(cmd.Context(), archive)
		if err != nil {
			return err
		}
		var names []string
		for _, image := range loaded.GetImages() {
			names = append(names, image.GetName())
		}
		result := map[string]any{"loaded": archive.Origin, "images": names}
		return output.printLine(cmd, result, "Loaded %s, as %s. New nodes get it before they join.", args[0], strings.Join(names, ", "))
	})
	return cmd
}

func newImageListCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the images that were loaded or pushed", Args: namedArgs()}
	output := addOutputFlag(cmd)
	cmd.RunE = g.reading(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		list, err := client.ListImages(cmd.Context(), &adminpb.ListImagesRequest{})
		if err != nil {
			return err
		}
		return output.printText(cmd, list, admin.ImageTable(list.GetImages(), time.Now()))
	})
	return cmd
}

func newImageRemoveCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove an image that was loaded or pushed",
		Long: `Remove an image that was loaded or pushed.

A loaded image also loses its name on every node. Pods that run it carry on.`,
		Args: namedArgs("NAME"),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = g.changing(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		removed, err := client.RemoveImage(cmd.Context(), &adminpb.RemoveImageRequest{Name: args[0]})
		if err != nil {
			return carriesOn(err)
		}
		return output.printLine(cmd, removed, "Removed %s.", removed.GetImages()[0].GetName())
	})
	return cmd
}
