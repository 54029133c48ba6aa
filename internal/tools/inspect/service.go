package inspect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"multipass-autoscaler/grpc"
	"multipass-autoscaler/internal/tools/flame"
	"multipass-autoscaler/internal/tools/operation"
	"multipass-autoscaler/proto/inspectpb"
)

type service struct {
	inspectpb.UnimplementedInspectServer
	operations *operation.Manager
	profiler   *flame.VMs
}

func (s *service) ListOperations(ctx context.Context, _ *inspectpb.ListOperationsRequest) (*inspectpb.ListOperationsResponse, error) {
	report, err := s.operations.List(ctx)
	if err != nil {
		return nil, grpc.StatusError(err)
	}
	response := &inspectpb.ListOperationsResponse{SyncFailures: map[string]string{}}
	for node, failure := range report.Failures {
		response.SyncFailures[node] = grpc.ValidText(failure)
	}
	for _, op := range report.Operations {
		message := &inspectpb.Operation{
			Name: op.Name, Kind: string(op.Kind), Version: op.Version, Timeout: durationpb.New(op.Timeout),
			ArgKeys: op.ArgKeys, InSync: op.InSync, Pending: op.Pending,
		}
		if op.Unsupported != nil {
			message.Unsupported = op.Unsupported.Error()
		}
		response.Operations = append(response.Operations, message)
	}
	return response, nil
}

func (s *service) RunOperation(ctx context.Context, request *inspectpb.RunOperationRequest) (*inspectpb.RunOperationResponse, error) {
	selector := operation.Selector{Nodes: request.Nodes, Group: request.Group, All: request.All}
	run, err := s.operations.Run(ctx, request.Name, selector, request.Parameters)
	if err != nil {
		return nil, grpc.StatusError(err)
	}
	response := &inspectpb.RunOperationResponse{Name: run.Name, Version: run.Version}
	for _, result := range run.Results {
		response.Nodes = append(response.Nodes, &inspectpb.NodeResult{
			Node: result.Node, Outcome: string(result.Outcome), ExitCode: result.ExitCode, Reason: grpc.ValidText(result.Reason),
			Output: result.Output, Truncated: result.Truncated, Results: result.Values, Duration: durationpb.New(result.Duration),
		})
	}
	return response, nil
}

func (s *service) FindNode(_ context.Context, request *inspectpb.FindNodeRequest) (*inspectpb.FindNodeResponse, error) {
	return &inspectpb.FindNodeResponse{Running: s.profiler.Guests.Node(request.Node).Running()}, nil
}

func (s *service) RunProfiler(stream inspectpb.Inspect_RunProfilerServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	var stdin []byte
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if stdin = append(stdin, part.Stdin...); len(stdin) > flame.MaxPySpySize {
			return status.Errorf(codes.InvalidArgument, "stdin is over %d bytes", flame.MaxPySpySize)
		}
	}
	stdout, err := s.profiler.Run(stream.Context(), request.Node, request.Script, request.Args, stdin)
	if err != nil {
		return grpc.StatusError(err)
	}
	return stream.SendAndClose(&inspectpb.RunProfilerResponse{Stdout: stdout})
}

// ProfilerShells is the client's end of FindNode and RunProfiler. It gives nil for a node that the
// provider cannot reach.
func ProfilerShells(client inspectpb.InspectClient) func(ctx context.Context, node string) flame.Shell {
	return func(ctx context.Context, node string) flame.Shell {
		if found, err := client.FindNode(ctx, &inspectpb.FindNodeRequest{Node: node}); err != nil || !found.Running {
			return nil
		}
		return profilerShell(client, node)
	}
}

func profilerShell(client inspectpb.InspectClient, node string) flame.Shell {
	return func(ctx context.Context, script string, args []string, stdin []byte) ([]byte, error) {
		stream, err := client.RunProfiler(ctx)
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
			return nil, cmp.Or(ctx.Err(), errors.New(status.Convert(err).Message()))
		}
		return response.Stdout, nil
	}
}
