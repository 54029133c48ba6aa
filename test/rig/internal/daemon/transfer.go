//go:build linux

package daemon

import (
	"bytes"
	"context"
	_ "embed"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed sftp.sh
var sftpScript string

func (d *Daemon) transfer(s *session) error {
	parents := s.flags.BoolP("parents", "p", false, "")
	args, err := s.parse()
	if err != nil {
		return err
	}
	if len(args) != 2 {
		return usage("The rig transfers one source to one destination")
	}
	if name, path, ok := strings.Cut(args[1], ":"); ok {
		return d.upload(s, args[0], name, path, *parents)
	}
	if name, path, ok := strings.Cut(args[0], ":"); ok {
		return d.download(s, name, path, args[1])
	}
	return usage("An instance name is needed for either source or destination")
}

func (d *Daemon) upload(s *session, source, name, path string, parents bool) error {
	var content io.Reader
	if source == "-" {
		content = s.stdin()
	} else {
		data, err := s.readFile(source)
		if err != nil {
			return exitError{2, err.Error() + "\n"}
		}
		content = bytes.NewReader(data)
	}
	return d.sftp(s, name, content, io.Discard, "put", path, filepath.Base(source), strconv.FormatBool(parents))
}

func (d *Daemon) download(s *session, name, path, target string) error {
	if target == "-" {
		return d.sftp(s, name, strings.NewReader(""), s.stdout, "get", path)
	}
	target, err := s.hostPath(target)
	if err != nil {
		return exitError{2, err.Error() + "\n"}
	}
	var content bytes.Buffer
	if err := d.sftp(s, name, strings.NewReader(""), &content, "get", path); err != nil {
		return err
	}
	return os.WriteFile(target, content.Bytes(), 0o644)
}

func (d *Daemon) sftp(s *session, name string, in io.Reader, out io.Writer, args ...string) error {
	g, err := d.connect(name)
	if err != nil {
		return err
	}
	cmd := g.Command(context.Background(), append([]string{"sh", "-c", sftpScript, "sftp"}, args...)...)
	cmd.Stdout, cmd.Stderr = out, s.stderr
	return s.runInGuest(g, cmd, in)
}

// hostPath makes a path absolute. Like the snap, it does not see hidden or temporary paths.
func (s *session) hostPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	path = filepath.Clean(path)
	below := func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	switch {
	case strings.Contains(path, "/."):
		return "", &os.PathError{Op: "open", Path: path, Err: os.ErrPermission}
	case below("/tmp"), below("/var/tmp"), below(os.TempDir()):
		return "", &os.PathError{Op: "open", Path: path, Err: os.ErrNotExist}
	}
	return path, nil
}

func (s *session) readFile(path string) ([]byte, error) {
	path, err := s.hostPath(path)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
