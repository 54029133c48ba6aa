package main

import (
	"time"

	"github.com/spf13/cobra"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/internal/service/admin"
	"multipass-autoscaler/internal/service/server"
)

func newCacheCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "See and clear the public images that your clusters share"}
	cmd.AddCommand(
		withCache(&cobra.Command{Use: "list", Short: "List the public images that the host keeps for its nodes"}, listCache),
		withCache(&cobra.Command{Use: "clear", Short: "Delete those images; nodes keep the ones that they have"}, clearCache),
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
	images, total, err := cache.List()
	listed := make([]map[string]any, len(images))
	for i, image := range images {
		listed[i] = map[string]any{"name": image.Name, "bytes": image.Size, "used": image.Used}
	}
	return map[string]any{"images": listed, "bytes": total}, admin.CacheTable(images, time.Now()) + "The cache takes " + admin.Bytes(total) + ".", err
}

func clearCache(cache *registry.Cache) (result any, text string, err error) {
	freed, err := cache.Clear()
	return map[string]int64{"freedBytes": freed}, "Freed " + admin.Bytes(freed) + ".", err
}
