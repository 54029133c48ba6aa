package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
	"multipass-autoscaler/internal/tools/sandbox/programs"
)

func newCacheCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "See and clear the images and programs that your clusters and sandboxes share"}
	cmd.AddCommand(
		withCache(&cobra.Command{Use: "list", Short: "List the public images and packages kept for nodes, and the programs kept for sandboxes"}, listCache),
		withCache(&cobra.Command{Use: "clear", Short: "Delete those images, packages and programs; nodes keep the images that they have"}, clearCache),
	)
	return cmd
}

// withCache needs no provider, as the cache outlasts every cluster.
func withCache(cmd *cobra.Command, run func(*registry.Cache) (result any, text string, err error)) *cobra.Command {
	output := addOutputFlag(cmd)
	cmd.Args = namedArgs()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cache, err := server.NewCache(config.Default())
		if err != nil {
			return err
		}
		result, text, err := run(cache)
		if err != nil {
			return err
		}
		return output.printText(cmd, result, text)
	}
	return cmd
}

func listCache(cache *registry.Cache) (result any, text string, err error) {
	rows, total, imagesErr := cache.List()
	images := make([]map[string]any, len(rows))
	for i, image := range rows {
		images[i] = map[string]any{"name": image.Name, "bytes": image.Size, "used": image.Used}
	}
	kept, programsSize, programsErr := programs.List()
	listed := make([]map[string]any, len(kept))
	for i, program := range kept {
		listed[i] = map[string]any{"image": program.Image, "path": program.Path, "sha256": program.SHA256, "bytes": program.Size, "used": program.Used}
		rows = append(rows, registry.Cached{Name: program.Image + " (program)", Size: program.Size, Used: program.Used})
	}
	total += programsSize
	text = admin.CacheTable(rows, time.Now()) + "The cache takes " + admin.Bytes(total) + "."
	return map[string]any{"images": images, "programs": listed, "bytes": total}, text, errors.Join(imagesErr, programsErr)
}

func clearCache(cache *registry.Cache) (result any, text string, err error) {
	imagesSize, imagesErr := cache.Clear()
	programsSize, programsErr := programs.Clear()
	freed := imagesSize + programsSize
	return map[string]int64{"freedBytes": freed}, "Freed " + admin.Bytes(freed) + ".", errors.Join(imagesErr, programsErr)
}
