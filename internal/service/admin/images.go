package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"multipass-autoscaler/internal/driver/registry"
	"multipass-autoscaler/proto/adminpb"
)

const partSize = 256 << 10

// SendImages loads an archive. If that cannot be read to its end, the provider keeps none of it.
func (c *Client) SendImages(ctx context.Context, archive io.Reader) (*adminpb.Images, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.LoadImage(ctx)
	if err != nil {
		return nil, plain(ctx, err)
	}
	for {
		part := make([]byte, partSize)
		n, err := archive.Read(part)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		// The cause of a failed Send comes with the answer.
		if stream.Send(&adminpb.LoadImageRequest{Part: part[:n]}) != nil || err != nil {
			loaded, err := stream.CloseAndRecv()
			return loaded, plain(ctx, err)
		}
	}
}

// ImageTable lists a cluster's own images.
func ImageTable(images []*adminpb.Image, now time.Time) string {
	if len(images) == 0 {
		return "No image has been loaded or pushed."
	}
	rows := [][]string{{"NAME", "DIGEST", "SIZE", "SOURCE", "AGE"}}
	for _, image := range images {
		source := map[bool]string{false: "loaded", true: "pushed"}[image.GetPushed()]
		rows = append(rows, []string{image.GetName(), fmt.Sprintf("%.19s", image.GetDigest()), Bytes(image.GetBytes()), source, age(image.GetAdded(), now)})
	}
	return table(rows)
}

// CacheTable lists the public images that the host keeps.
func CacheTable(images []registry.Cached, now time.Time) string {
	if len(images) == 0 {
		return ""
	}
	rows := [][]string{{"NAME", "SIZE", "LAST USED"}}
	for _, image := range images {
		rows = append(rows, []string{image.Name, Bytes(image.Size), age(timestamppb.New(image.Used), now) + " ago"})
	}
	return table(rows)
}

// Bytes is a size that need not be exact.
func Bytes(n int64) string { return fmt.Sprintf("%.1fMi", float64(n)/(1<<20)) }
