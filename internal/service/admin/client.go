// Package admin is the client of a running provider's admin service.
package admin

import (
	"context"
	"math"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"multipass-autoscaler/proto/adminpb"
)

// Client adds ways of waiting to the generated client.
type Client struct {
	adminpb.AdminClient
	Conn *grpc.ClientConn
}

// DialOptions suit the connection of a Client: its errors read as the provider worded them, and it
// takes the status of any number of nodes.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			return plain(ctx, invoke(ctx, method, request, response, conn, options...))
		}),
	}
}

// NewClient takes over the connection.
func NewClient(conn *grpc.ClientConn) *Client {
	return &Client{AdminClient: adminpb.NewAdminClient(conn), Conn: conn}
}

// Close hangs up.
func (c *Client) Close() error { return c.Conn.Close() }

// Watch calls see with the status, and again after each change, until it is done or fails.
func (c *Client) Watch(ctx context.Context, see func(*adminpb.StatusResponse) (done bool, err error)) error {
	return c.watch(ctx, &adminpb.StatusRequest{}, see)
}

// Follow is Watch for a person: it also says which pods keep each node, and ends only with an error.
func (c *Client) Follow(ctx context.Context, show func(*adminpb.StatusResponse) error) error {
	return c.watch(ctx, &adminpb.StatusRequest{Survey: true}, func(current *adminpb.StatusResponse) (bool, error) {
		return false, show(current)
	})
}

func (c *Client) watch(ctx context.Context, request *adminpb.StatusRequest, see func(*adminpb.StatusResponse) (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.WatchStatus(ctx, request)
	if err != nil {
		return plain(ctx, err)
	}
	for {
		current, err := stream.Recv()
		if err != nil {
			return plain(ctx, err)
		}
		if done, err := see(current); done || err != nil {
			return err
		}
	}
}

// StopProvider returns once the provider has hung up, which is the last thing that it does.
func (c *Client) StopProvider(ctx context.Context) error {
	asked := false
	err := c.Watch(ctx, func(*adminpb.StatusResponse) (bool, error) {
		if asked {
			return false, nil
		}
		asked = true
		_, err := c.Shutdown(ctx, &adminpb.ShutdownRequest{})
		return false, err
	})
	if status.Code(err) == codes.Unavailable {
		return nil
	}
	return err
}

// callError keeps the code of a failed call out of its text.
type callError struct {
	status *status.Status
	// cause is set if the caller gave up.
	cause error
}

func plain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return callError{status.Convert(err), ctx.Err()}
}

func (e callError) Error() string {
	if e.status.Code() == codes.Unavailable {
		return "the provider has stopped; it carries on with what it had accepted when it runs again"
	}
	return e.status.Message()
}

func (e callError) Unwrap() error { return e.cause }

func (e callError) GRPCStatus() *status.Status { return e.status }
