package grpc

import (
	"context"
	"io"

	"google.golang.org/grpc"

	"multipass-autoscaler/proto/adminpb"
)

// Images are the cluster's own.
type Images interface {
	LoadImages(ctx context.Context, archive io.Reader) (*adminpb.Images, error)
	ListImages() *adminpb.Images
	RemoveImage(ctx context.Context, name string) (*adminpb.Images, error)
}

func (a *admin) LoadImage(stream grpc.ClientStreamingServer[adminpb.LoadImageRequest, adminpb.Images]) error {
	loaded, err := a.host.LoadImages(stream.Context(), &upload{receive: stream.Recv})
	if err != nil {
		return StatusError(err)
	}
	return stream.SendAndClose(loaded)
}

// upload reads the parts of an archive as one.
type upload struct {
	receive func() (*adminpb.LoadImageRequest, error)
	unread  []byte
}

func (u *upload) Read(buffer []byte) (int, error) {
	for len(u.unread) == 0 {
		request, err := u.receive()
		if err != nil {
			return 0, err
		}
		u.unread = request.GetPart()
	}
	n := copy(buffer, u.unread)
	u.unread = u.unread[n:]
	return n, nil
}

func (a *admin) ListImages(context.Context, *adminpb.ListImagesRequest) (*adminpb.Images, error) {
	return a.host.ListImages(), nil
}

func (a *admin) RemoveImage(ctx context.Context, request *adminpb.RemoveImageRequest) (*adminpb.Images, error) {
	removed, err := a.host.RemoveImage(ctx, request.GetName())
	return removed, StatusError(err)
}
