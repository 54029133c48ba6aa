//go:build linux

// Package wire holds the JSON messages between the multipass program and the daemon, which interprets the command line.
package wire

// Socket is an abstract address, so each rig's network namespace has its own.
const Socket = "@multipass-rig"

// Variable names another socket, that of a further host.
const Variable = "MULTIPASS_RIG_DAEMON"

// Request is the client's first message.
type Request struct {
	Args []string
	Dir  string
	// TimeZone is the host's, which the real client sends with a launch.
	TimeZone string
}

// Input carries standard input, once the daemon has asked for it.
type Input struct {
	Data []byte
	End  bool
	// ClosedPipe tells that kind of End from the end of a file.
	ClosedPipe bool
}

// Output is a message to the client. The one with an exit status is the last.
type Output struct {
	Stdout    []byte
	Stderr    []byte
	WantInput bool
	Exit      *int
}
