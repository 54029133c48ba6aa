package masterkube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"multipass-autoscaler/internal/base/config"
)

const (
	// maxLogSize is the size above which a new provider starts the log afresh.
	maxLogSize     = 16 * config.MiB
	followInterval = 200 * time.Millisecond
)

// Logs copies the provider's log. With follow it goes on until the context ends.
func (c Cluster) Logs(ctx context.Context, out io.Writer, follow bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !follow {
		cancel()
	}
	err := followLog(c.path(logFile), io.SeekStart, out, ctx.Done())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no log, as only `up` and `start` write one; check --config and --state-dir", c.Dir)
	}
	return err
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && config.Size(info.Size()) > maxLogSize {
		if err := os.Truncate(path, 0); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// followLog copies the log from its start or its end, up to what is there when done closes.
func followLog(path string, whence int, out io.Writer, done <-chan struct{}) error {
	log, err := os.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := log.Seek(0, whence); err != nil {
		return err
	}
	for last := false; !last; {
		select {
		case <-done:
			last = true
		case <-time.After(followInterval):
		}
		if _, err := io.Copy(out, log); err != nil {
			return err
		}
	}
	return nil
}
