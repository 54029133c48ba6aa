package grpc

import (
	"context"
	"crypto/x509"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/internal/base/pki"
	"multipass-autoscaler/proto/externalgrpc"
)

func authorizeUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if err := authorize(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func authorizeStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if err := authorize(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return handle(server, stream)
}

// authorize lists what is open to every client, so that a new service starts out closed.
func authorize(ctx context.Context, method string) error {
	service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	switch service {
	case externalgrpc.CloudProvider_ServiceDesc.ServiceName, "grpc.health.v1.Health",
		"grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection":
		return nil
	}
	if isAdmin(clientCertificate(ctx)) {
		return nil
	}
	return status.Errorf(codes.PermissionDenied, "%s takes the admin certificate, which admin-config.yaml in the state directory names", service)
}

func isAdmin(cert *x509.Certificate) bool {
	return cert != nil && cert.Subject.CommonName == string(pki.Admin)
}

// clientCertificate is nil in plaintext.
func clientCertificate(ctx context.Context) *x509.Certificate {
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
			return info.State.VerifiedChains[0][0]
		}
	}
	return nil
}
