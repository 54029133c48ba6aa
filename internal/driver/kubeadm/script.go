package kubeadm

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// Script is a bash program to run as root in a guest. Every value reaches it as it is, and none
// appears on a command line of the host or in a file that other users can read.
type Script struct {
	// Name is lower-case words and hyphens. Scripts of one name take turns in a guest.
	Name string
	// Body runs with -euo pipefail, and can call the functions of scripts/library.sh. It waits
	// $STEP_SECONDS for what depends on the guest's speed.
	Body string
	Args []string
	Env  map[string]string
	// Files maps relative paths to the content of the script's working directory, which is
	// removed afterwards.
	Files map[string]string
	// Stdin may be nil, and of any size.
	Stdin io.Reader
	// AwaitsSSH is for a script with no Stdin whose guest may still be booting. Some drivers call
	// a VM running before it takes commands.
	AwaitsSSH bool
	// mayStartVM is for a script with no Stdin. It saves a Multipass command where the host allows.
	mayStartVM bool
}

var (
	scriptName   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (s Script) check() error {
	if !scriptName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a script", s.Name)
	}
	for name := range s.Env {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q cannot name a variable", name)
		}
	}
	for path := range s.Files {
		if !fs.ValidPath(path) { // The guest's rules, not the host's: Windows allows no colon.
			return fmt.Errorf("%q is outside the script's directory", path)
		}
	}
	return nil
}

// writeTo writes the one file that carries the script to a guest. It is plain ASCII, which is all
// that Multipass transfers intact from Windows.
func (s Script) writeTo(w io.Writer, limit, step time.Duration) error {
	payload, err := s.archive()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "name=%s\nseconds=%d\nexport STEP_SECONDS=%d\npayload=%s\n%s",
		s.Name, int(limit.Seconds())+1, int(step.Seconds()), base64.StdEncoding.EncodeToString(payload), runScript)
	if err != nil {
		return err
	}
	if s.Stdin != nil {
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		if _, err := io.Copy(encoder, s.Stdin); err != nil {
			return err
		}
		if err := encoder.Close(); err != nil {
			return err
		}
	}
	_, err = io.WriteString(w, "\n")
	return err
}

func (s Script) archive() ([]byte, error) {
	entries := map[string]string{"main.sh": s.main(), "files/": "", s.Name + ".script": s.Body}
	for path, content := range s.Files {
		entries["files/"+path] = content
	}
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		header := &tar.Header{Name: path, Mode: 0o644, Size: int64(len(entries[path]))}
		if strings.HasSuffix(path, "/") {
			header.Mode = 0o700
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(archive, entries[path]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

// main keeps the body in a file of its own, so that bash's messages give its line numbers.
func (s Script) main() string {
	var main strings.Builder
	fmt.Fprintf(&main, "%sHOST_TIME=%d\n", libraryScript, time.Now().Unix())
	for name, value := range s.Env {
		fmt.Fprintf(&main, "export %s=%s\n", name, shellescape.Quote(value))
	}
	fmt.Fprintf(&main, "source ../%s.script", s.Name)
	for _, arg := range s.Args {
		main.WriteString(" " + shellescape.Quote(arg))
	}
	return main.String() + "\n"
}
