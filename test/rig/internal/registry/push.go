//go:build linux

package registry

import (
	"context"
	"fmt"
	"net/http"
	"os"
)

// Push sends an image to the repository at a URL, such as http://HOST/v2/NAME.
func (r *Registry) Push(ctx context.Context, repository, tag string, image Image) error {
	parts, err := store(r.dir, image)
	if err != nil {
		return err
	}
	for _, blob := range parts.blobs[:len(parts.blobs)-1] {
		if err := send(ctx, http.MethodPost, repository+"/blobs/uploads/?digest="+blob.Digest, blob); err != nil {
			return err
		}
	}
	return send(ctx, http.MethodPut, repository+"/manifests/"+tag, parts.manifest)
}

func send(ctx context.Context, method, url string, part descriptor) error {
	file, err := os.Open(part.path)
	if err != nil {
		return err
	}
	defer file.Close()
	request, err := http.NewRequestWithContext(ctx, method, url, file)
	if err != nil {
		return err
	}
	request.ContentLength = part.Size
	request.Header.Set("Content-Type", part.MediaType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return nil
}
