package kubeadm

import (
	"errors"

	"multipass-autoscaler/multipass"
	"multipass-autoscaler/provider"
)

// markedError keeps an error's words, and also matches one of the provider's errors.
type markedError struct {
	error
	mark error
}

func (m markedError) Unwrap() []error { return []error{m.error, m.mark} }

// vmError translates the failure of a command on an existing VM.
func vmError(err error) error {
	switch {
	case errors.Is(err, multipass.ErrNotFound):
		return markedError{err, provider.ErrNoSuchVM}
	case errors.Is(err, multipass.ErrHostFull):
		return markedError{err, provider.ErrHostFull}
	case errors.Is(err, multipass.ErrMountFailed):
		return markedError{err, provider.ErrMountFailed}
	default:
		return err
	}
}

// creationError translates the failure of a launch or a clone. An unreachable daemon is no proof
// that nothing was made, since it may have died halfway, and a full host leaves a broken VM behind.
func creationError(err error) error {
	if errors.Is(err, multipass.ErrExists) {
		return markedError{err, provider.ErrNameTaken}
	}
	var failure *multipass.Error
	if !errors.As(err, &failure) {
		return err
	}
	// A clone's missing VM is its source. A launch's is the new one, which somebody may recover.
	sourceGone := failure.Verb == "clone" && (errors.Is(err, multipass.ErrNotFound) || errors.Is(err, multipass.ErrDeleted))
	if sourceGone || errors.Is(err, multipass.ErrRefused) ||
		errors.Is(err, multipass.ErrNotInstalled) || errors.Is(err, multipass.ErrNotAuthenticated) {
		return markedError{vmError(err), provider.ErrNotCreated}
	}
	return vmError(err)
}
