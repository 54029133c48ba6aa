package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"multipass-autoscaler/internal/base/bounded"
	"multipass-autoscaler/internal/base/config"
)

const (
	maxSourceSize   = 32 * config.MiB
	downloadTimeout = 2 * time.Minute
)

// ReadSources returns the objects of the config's manifests, in order.
func ReadSources(ctx context.Context, sources []string) ([]Object, error) {
	var objects []Object
	for i, source := range sources {
		found, err := ReadSource(ctx, source)
		if err != nil {
			// By its index, because a URL can hold a token.
			return nil, fmt.Errorf("manifests[%d]: %w", i, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// ReadSource takes a file or a URL.
func ReadSource(ctx context.Context, source string) ([]Object, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	content, err := openSource(ctx, source)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := bounded.ReadAll(content, int64(maxSourceSize))
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("it is larger than the limit of %s", maxSourceSize)
	} else if err != nil {
		return nil, err
	}
	objects, err := Parse(data)
	if err == nil && len(objects) == 0 {
		err = errors.New("it holds no objects; check it, or take it off the list")
	}
	return objects, err
}

func openSource(ctx context.Context, source string) (io.ReadCloser, error) {
	if !config.IsURL(source) {
		return os.Open(source)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("downloading from %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s answered %s; check the URL", request.URL.Host, response.Status)
	}
	return response.Body, nil
}
