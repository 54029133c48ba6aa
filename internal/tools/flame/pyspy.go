package flame

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/golang/glog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"multipass-autoscaler/internal/base/bounded"
	"multipass-autoscaler/internal/base/statedir"
)

const (
	// MaxPySpySize is the most that a py-spy may weigh, packed or not.
	MaxPySpySize    = 64 << 20
	downloadTimeout = 5 * time.Minute
	pypiFiles       = "https://files.pythonhosted.org/packages/"
)

// wheel is a release of py-spy on PyPI: a zip file around one static executable.
type wheel struct{ url, sha256 string }

// pinnedWheels has a wheel for each architecture of a node.
var pinnedWheels = map[string]wheel{
	"amd64": {
		pypiFiles + "f9/34/dd7d3c763a00b7b965e25a5eab0acd1a345dbaf0f45fffe595278873a1c0/py_spy-0.4.2-py2.py3-none-manylinux_2_5_x86_64.manylinux1_x86_64.whl",
		"aeb0323409199c785f730645e9f4bb7a7b9ca2c481f2c331a55642b5d13fa52f",
	},
	"arm64": {
		pypiFiles + "89/23/3eb4c23c684ebd667674ce1d076ae855e0621d1d9bd5e052aa3f7982f757/py_spy-0.4.2-py2.py3-none-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
		"142887e984a4e541071c99a4401ff8c3770f255d329dbd0f64e8c1dd51882cce",
	},
}

// loadPySpy returns the executable for the target's node.
func (o Options) loadPySpy(ctx context.Context, client kubernetes.Interface, target target) ([]byte, error) {
	if o.PySpy != "" {
		return readPySpy(o.PySpy)
	}
	node, err := client.CoreV1().Nodes().Get(ctx, target.pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("finding the node's architecture: %w; name a py-spy with --py-spy", err)
	}
	pinned, found := pinnedWheels[node.Status.NodeInfo.Architecture]
	if !found {
		return nil, fmt.Errorf("no py-spy is pinned for the node's architecture %q; name one with --py-spy", node.Status.NodeInfo.Architecture)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	return pinned.fetch(ctx, filepath.Join(cache, "multipass-autoscaler"), o.Progress)
}

// readPySpy takes an executable or a wheel.
func readPySpy(name string) ([]byte, error) {
	data, err := readLimited(os.Open(name))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading --py-spy: %w", err)
	case len(data) == 0:
		return nil, fmt.Errorf("--py-spy %s is empty", name)
	case filepath.Ext(name) == ".whl":
		return unpack(data)
	default:
		return data, nil
	}
}

// fetch returns the wheel's executable. It downloads the wheel unless the cache has it intact.
func (w wheel) fetch(ctx context.Context, cache string, progress io.Writer) ([]byte, error) {
	cached := filepath.Join(cache, path.Base(w.url))
	if data, err := os.ReadFile(cached); err == nil && w.verify(data) == nil {
		return unpack(data)
	}
	fmt.Fprintf(progress, "Downloading %s\n", path.Base(w.url))
	data, err := w.download(ctx)
	if err != nil {
		return nil, fmt.Errorf("downloading py-spy: %w; fetch the wheel another way and name it with --py-spy", err)
	}
	if err := statedir.WriteFile(cached, data); err != nil {
		glog.Warningf("py-spy will be downloaded again next time: %v", err)
	}
	return unpack(data)
}

func (w wheel) download(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", w.url, response.Status)
	}
	data, err := readLimited(response.Body, nil)
	if err != nil {
		return nil, err
	}
	return data, w.verify(data)
}

func (w wheel) verify(data []byte) error {
	if sum := fmt.Sprintf("%x", sha256.Sum256(data)); sum != w.sha256 {
		return fmt.Errorf("%s has the SHA-256 sum %s, not %s", w.url, sum, w.sha256)
	}
	return nil
}

func unpack(wheel []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(wheel), int64(len(wheel)))
	if err != nil {
		return nil, fmt.Errorf("reading py-spy's wheel: %w", err)
	}
	const pattern = "*.data/scripts/py-spy"
	names, _ := fs.Glob(archive, pattern)
	if len(names) == 0 {
		return nil, fmt.Errorf("the wheel has no %s; take one of py-spy's manylinux wheels", pattern)
	}
	return readLimited(archive.Open(names[0]))
}

// readLimited takes the results of a call that opens a file, and reads and closes it.
func readLimited(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := bounded.ReadAll(file, MaxPySpySize)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("the file is over %d MiB, which no py-spy is", MaxPySpySize>>20)
	}
	return data, err
}
