package guest

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

//go:embed scripts
var scripts embed.FS

// Source returns a file that is built into the program.
func Source(files embed.FS, name string) string {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Script is a bash program to run as root in a guest. Every value reaches it as it is, and none
// appears on a command line or in a file that other users can read.
type Script struct {
	// Name is lower-case words and hyphens. Scripts of one name take turns in a guest.
	Name string
	// Body runs with -euo pipefail, and can call the functions of scripts/library.sh. It waits
	// $STEP_SECONDS for what depends on the guest's speed.
	Body string
	Args []string
	Env  map[string]string
	// Files maps relative paths to the text in the script's working directory, which is removed afterwards.
	Files map[string]string
	// Stdin may be nil, and of any size.
	Stdin io.ReaderAt
	// AwaitsSSH is for a guest that may still be booting. Some drivers call a VM running before it takes commands.
	AwaitsSSH bool
	// Repeatable is true if the script may run again when its connection is lost. That run waits for the first to end.
	Repeatable bool
}

var (
	scriptName   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// main returns what scripts/run.sh runs. It keeps the body in a file of its own, so that bash's messages
// give its line numbers.
func (s Script) main(step time.Duration) (string, error) {
	if !scriptName.MatchString(s.Name) {
		return "", fmt.Errorf("%q cannot name a script", s.Name)
	}
	var main strings.Builder
	fmt.Fprintf(&main, "%sHOST_TIME=%d\nexport STEP_SECONDS=%d\n", Source(scripts, "scripts/library.sh"), time.Now().Unix(), int(step.Seconds()))
	for file, content := range s.Files {
		if !fs.ValidPath(file) { // The guest's rules, not the host's: Windows allows no colon.
			return "", fmt.Errorf("%q is outside the script's directory", file)
		}
		if dir := path.Dir(file); dir != "." {
			fmt.Fprintf(&main, "mkdir -p -- %s\n", shellescape.Quote(dir))
		}
		fmt.Fprintf(&main, "printf %%s %s >%s\n", shellescape.Quote(content), shellescape.Quote("./"+file))
	}
	for name, value := range s.Env {
		if !variableName.MatchString(name) {
			return "", fmt.Errorf("%q cannot name a variable", name)
		}
		fmt.Fprintf(&main, "export %s=%s\n", name, shellescape.Quote(value))
	}
	fmt.Fprintf(&main, "printf %%s %s >../%s.script\nsource ../%[2]s.script %s\n", shellescape.Quote(s.Body), s.Name, shellescape.QuoteCommand(s.Args))
	if strings.ContainsRune(main.String(), 0) {
		return "", errors.New("a value holds a NUL byte, which bash cannot take")
	}
	return main.String(), nil
}
