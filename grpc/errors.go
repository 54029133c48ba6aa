package grpc

import (
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/provider"
)

// StatusError gives an error of the provider its gRPC code. It returns nil for nil.
func StatusError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, provider.ErrUnknownGroup), errors.Is(err, provider.ErrUnknownNode):
		return status.Error(codes.NotFound, err.Error())
	case errors.Is(err, provider.ErrInvalid):
		return status.Error(codes.InvalidArgument, err.Error())
	case errors.Is(err, provider.ErrNoRoom):
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return status.Error(status.FromContextError(err).Code(), err.Error())
}

// ValidText is for text that came from a guest or a program: one stray byte in a protobuf string
// fails the whole response.
func ValidText(text string) string {
	return strings.ToValidUTF8(text, "\uFFFD")
}
