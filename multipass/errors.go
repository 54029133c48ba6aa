package multipass

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"multipass-autoscaler/internal/base/secret"
)

// The kinds of failure. Nearly all of them exit with 2, so only stderr tells them apart.
var (
	ErrNotInstalled     = errors.New("the multipass program cannot be run")
	ErrNotAuthenticated = errors.New("the daemon does not trust this user")
	// ErrDaemonDown is also what a command gets when the daemon dies halfway through it.
	ErrDaemonDown = errors.New("the daemon is unreachable")
	ErrTimeout    = errors.New("timed out")
	// ErrUnreachable means that ssh has failed, which it can do after the command has begun.
	ErrUnreachable = errors.New("ssh cannot reach the host")
	// ErrRefused means that the request was rejected before anything was made.
	ErrRefused  = errors.New("the request was refused")
	ErrHostFull = errors.New("the host is out of memory or disk")
	ErrExists   = errors.New("the name is in use")
	// ErrNotFound is also the answer for a VM whose image is still being fetched.
	ErrNotFound = errors.New("the VM does not exist")
	// ErrDeleted is a VM that was deleted and not yet purged.
	ErrDeleted    = errors.New("the VM is deleted")
	ErrNotRunning = errors.New("the VM is not running")
	// ErrNoSSH means that the guest's SSH server does not answer, and so that nothing has run there.
	ErrNoSSH = errors.New("the guest does not answer")
	// ErrNoRoute means that the host has refused to send anything to the guest.
	ErrNoRoute = errors.New("the guest is unreachable")
	// ErrNoCatalogue is an ErrRefused that may pass: the daemon has no list of images while it fetches one,
	// as it does at its start and every 15 minutes.
	ErrNoCatalogue = fmt.Errorf("%w for now", ErrRefused)
	// ErrMountFailed means that a VM has started without some of its mounts.
	ErrMountFailed = errors.New("a mount has failed")
	ErrTooOld      = errors.New("the release is too old")

	errNoBridge          = errors.New("the virtualbox driver has no bridge: its guests reach neither each other nor the host")
	errNotInstalledThere = errors.New("the host has no multipass program")
	errNoShell           = errors.New("the host has no POSIX shell")
	errNoNetwork         = fmt.Errorf("%w for its network", ErrRefused)
	errNotStopped        = errors.New("the VM is not stopped")
	errNoSuspend         = errors.New("the driver cannot suspend this VM")
	errMounted           = errors.New("the directory is already mounted")
	errMountSource       = errors.New("the directory cannot be read")
)

// symptoms is searched in order.
var symptoms = []struct {
	kind    error
	pattern *regexp.Regexp
}{
	{ErrDaemonDown, regexp.MustCompile(`cannot connect to the multipass socket|multipass_root_cert\.pem`)},
	{ErrNotAuthenticated, regexp.MustCompile(`is not authenticated|socket access denied`)},
	{ErrNotFound, regexp.MustCompile(`[Ii]nstance ["'][\w-]+["'] does not exist|reason: No such instance`)},
	{ErrDeleted, regexp.MustCompile(`[Ii]nstance ["'][\w-]+["'] is deleted`)},
	{ErrExists, regexp.MustCompile(`instance "[\w-]+" (already exists|is being prepared)|reason: instance is being prepared`)},
	{ErrNotRunning, regexp.MustCompile(`instance "[\w-]+" is not running|in (an )?unknown state`)},
	{ErrNoRoute, regexp.MustCompile(`No route to host`)},
	{ErrNoSSH, regexp.MustCompile(`ssh connection failed|failed to determine IP address`)},
	{ErrMountFailed, regexp.MustCompile(`Error enabling mount support`)},
	{ErrHostFull, regexp.MustCompile(`(?i)cannot allocate memory|no space left on device|not enough memory|available disk .* below minimum`)},
	{ErrTimeout, regexp.MustCompile(`(?i)timed out waiting for`)},
	{ErrNoCatalogue, regexp.MustCompile(`Remote .* is unknown or unreachable`)},
	{errNoNetwork, regexp.MustCompile(`Invalid network options supplied|networks feature is not implemented`)},
	{ErrRefused, regexp.MustCompile(`Invalid arguments supplied|Invalid destination instance name|Could not load cloud-init` +
		`|Unable to find an image|Remote .* is not found|Custom image .* does not exist` +
		`|Requested disk .* below minimum|can only clone stopped`)},
	{errNotStopped, regexp.MustCompile(`must be stopped for modification`)},
	{errNoSuspend, regexp.MustCompile(`Could not pause VM|suspend feature is not implemented`)},
	{errMounted, regexp.MustCompile(`is already mounted in`)},
	{errMountSource, regexp.MustCompile(`Source path .* (does not exist|is not readable)`)},
}

var restart = cmp.Or(map[string]string{
	"darwin":  "`sudo launchctl kickstart -k system/com.canonical.multipassd`",
	"windows": "`Restart-Service Multipass` in an administrator's PowerShell",
}[runtime.GOOS], "`sudo snap restart multipass`")

var advice = map[error]string{
	errNoSuspend:    "use standby.stopped in place of standby.suspended",
	ErrNotInstalled: "install it from https://canonical.com/multipass, or set multipass.command",
	ErrNotAuthenticated: "run this without sudo, as the user who first used Multipass; " +
		"or have that user run `multipass set local.passphrase`, and then run `multipass authenticate`",
	ErrDaemonDown: "start the Multipass service with " + restart,
	ErrTimeout: "a `multipass stop` or `clone` holds the daemon for minutes, and `multipass list` on a frozen VM for good; " +
		"if it stays stuck, restart the Multipass service with " + restart + "; on a slow host, raise multipass.timeouts.launch",
	ErrTooOld: "upgrade to 1.15 or newer, which can clone VMs; the oldest that works is 1.14",
	errNoBridge: "with `multipass set local.driver`, change to qemu on macOS, to hyperv on Windows Pro, or from Multipass 1.17 to hcs on any Windows; " +
		"that hides your VirtualBox VMs until you change back; or give the host a network in the config",
	ErrUnreachable:       "wake the host, and see that `ssh DESTINATION true` works without a question or a password",
	errNotInstalledThere: "install it there, or give its path as the host's command",
	errNoShell:           "a host behind ssh must run Linux or macOS, and its shell must print nothing at a login",
	errNoNetwork:         "use a name that `multipass networks` lists; if that is no bridge yet, run `multipass launch --network NAME` once by hand, and let it make one",
	ErrHostFull:          "free some, or lower the budget",
	ErrNoSSH:             "the guest may be booting, shutting down or frozen; if this lasts, run `multipass-autoscaler doctor`",
	ErrNoRoute:           "unless the guest has just shut down, `multipass-autoscaler doctor` says what is in the way",
	errMountSource:       "the snap reads only directories in your home that are not hidden",
}

// Error is a failed command. errors.Is matches it with its Kind.
type Error struct {
	// Verb is the command's first argument.
	Verb string
	// Kind is one of this package's errors, the cause of the context's end, or nil if unknown.
	Kind error
	// Detail is what the program said, on one line.
	Detail string
}

func (e *Error) Error() string {
	if next := e.Advice(); next != "" {
		return e.Cause() + " (" + next + ")"
	}
	return e.Cause()
}

// Cause says what has gone wrong.
func (e *Error) Cause() string {
	return "multipass " + e.Verb + ": " + cmp.Or(e.Detail, fmt.Sprint(e.Kind))
}

// Advice says what to do about it, where that is known.
func (e *Error) Advice() string {
	for kind, next := range advice {
		if errors.Is(e.Kind, kind) {
			return next
		}
	}
	return ""
}

func (e *Error) Unwrap() error { return e.Kind }

// failure interprets a command that ended with a status other than 0.
func failure(verb string, exitCode int, stderr string, secrets secret.Set) *Error {
	err := &Error{Verb: verb, Detail: summary(verb, secrets.Hide(stderr))}
	if err.Detail == "" {
		err.Detail = fmt.Sprintf("exit status %d", exitCode)
	}
	// What a guest's program prints says nothing about its VM.
	if verb == "exec" && !strings.Contains(stderr, "exec failed: ") {
		return err
	}
	whole := summary(verb, stderr) // A password can be any word of a symptom.
	for _, symptom := range symptoms {
		if symptom.pattern.MatchString(whole) {
			err.Kind = symptom.kind
			break
		}
	}
	return err
}

var (
	escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	// logLine is the daemon's log, which can precede the reason and may be about any VM.
	logLine = regexp.MustCompile(`(?m)^\[\d{4}-[^\]]*\] \[\w+\] \[.*$`)
)

// summary puts the reason for a failure on one line of bounded length.
func summary(verb, stderr string) string {
	text := escapes.ReplaceAllString(stderr, "")
	if reason := logLine.ReplaceAllString(text, ""); strings.TrimSpace(reason) != "" {
		text = reason
	}
	text = strings.NewReplacer(verb+" failed: ", "", "The following errors occurred:", "").Replace(text)
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.1000s", strings.ToValidUTF8(strings.Join(words, " "), "?"))
}
