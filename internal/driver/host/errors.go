package host

import (
	"errors"

	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
)

// translations give Multipass's errors the kinds on which the provider and the guests act.
var translations = map[error]error{
	multipass.ErrNotFound:    provider.ErrNoSuchVM,
	multipass.ErrUnreachable: provider.ErrUnreachable,
	multipass.ErrHostFull:    provider.ErrHostFull,
	multipass.ErrMountFailed: provider.ErrMountFailed,
	multipass.ErrNotRunning:  guest.ErrNotRunning,
	multipass.ErrNoSSH:       guest.ErrNoAnswer,
}

// vmError translates the failure of a command on an existing VM.
func vmError(err error) error {
	for theirs, ours := range translations {
		if errors.Is(err, theirs) {
			return provider.Mark(err, ours)
		}
	}
	return err
}

// creationError translates the failure of a launch or a clone. An unreachable daemon is no proof
// that nothing was made, since it may have died halfway, and a full host leaves a broken VM behind.
func creationError(err error) error {
	if errors.Is(err, multipass.ErrExists) {
		return provider.Mark(err, provider.ErrNameTaken)
	}
	var failure *multipass.Error
	if !errors.As(err, &failure) {
		return err
	}
	// A clone's missing VM is its source. A launch's is the new one, which somebody may recover.
	sourceGone := failure.Verb == "clone" && (errors.Is(err, multipass.ErrNotFound) || errors.Is(err, multipass.ErrDeleted))
	if sourceGone || errors.Is(err, multipass.ErrRefused) ||
		errors.Is(err, multipass.ErrNotInstalled) || errors.Is(err, multipass.ErrNotAuthenticated) {
		return provider.Mark(vmError(err), provider.ErrNotCreated)
	}
	return vmError(err)
}
