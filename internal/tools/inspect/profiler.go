package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/driver/guest"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/guestshell"
	"multipass-autoscaler/proto/inspectpb"
)

func (s *service) HoldNode(request *inspectpb.HoldNodeRequest, stream inspectpb.Inspect_HoldNodeServer) error {
	if !s.guests.Node(request.Node).Running() {
		return status.Errorf(codes.NotFound, "%s is not a running VM of ours", request.Node)
	}
	holds := s.holds.Load()
	if holds == nil {
		return errNoCluster
	}
	return holds.During(stream.Context(), request.Node, func() error {
		if err := stream.Send(&inspectpb.HoldNodeResponse{}); err != nil {
			return err
		}
		<-stream.Context().Done()
		return nil
	})
}

func (s *service) RunProfiler(stream inspectpb.Inspect_RunProfilerServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	var stdin bytes.Buffer
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		stdin.Write(part.Stdin)
		if stdin.Len() > flame.MaxPySpySize {
			return status.Errorf(codes.InvalidArgument, "stdin is over %d bytes", flame.MaxPySpySize)
		}
	}
	err = s.guests.Open(stream.Context(), request.Node, func(ctx context.Context, shell guestshell.Shell) error {
		stdout, err := shell(ctx, guest.Script{Name: "flame", Body: request.Script, Args: request.Args, Stdin: bytes.NewReader(stdin.Bytes())})
		if err != nil {
			return err
		}
		return stream.SendAndClose(&inspectpb.RunProfilerResponse{Stdout: stdout})
	})
	return grpc.StatusError(err)
}

// Client is the command line's end of HoldNode and RunProfiler.
type Client struct{ inspectpb.InspectClient }

// OpenVM is for flame.Options.
func (c Client) OpenVM(ctx context.Context, node string) (flame.Shell, error) {
	hold, err := c.HoldNode(ctx, &inspectpb.HoldNodeRequest{Node: node})
	if err == nil {
		_, err = hold.Recv()
	}
	switch status.Code(err) {
	case codes.OK:
		return c.shell(node), nil
	case codes.NotFound, codes.Unimplemented, codes.Unavailable: // Another's node, a sandbox, or a provider that has just ended.
		return nil, flame.ErrNoVM
	default:
		return nil, plainError(ctx, err)
	}
}

func (c Client) shell(node string) flame.Shell {
	return func(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
		stream, err := c.RunProfiler(ctx)
		if err != nil {
			return nil, err
		}
		// Why a Send failed, only the answer tells.
		_ = stream.Send(&inspectpb.RunProfilerRequest{Node: node, Script: script, Args: args})
		for part := range slices.Chunk(stdin, grpc.MaxRequestSize/2) {
			_ = stream.Send(&inspectpb.RunProfilerRequest{Stdin: part})
		}
		response, err := stream.CloseAndRecv()
		if err != nil {
			return nil, plainError(ctx, err)
		}
		return response.Stdout, nil
	}
}

// plainError leaves out the gRPC code, which means nothing to the user.
func plainError(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), errors.New(status.Convert(err).Message()))
}
