//go:build linux

// Multipass stands in for the real client. It passes its command line and streams to the rig's daemon.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"

	"multipass-autoscaler/test/rig/internal/wire"
)

func main() {
	status, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "this multipass works only inside a running rig:", err)
		os.Exit(1)
	}
	os.Exit(status)
}

func run() (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	conn, err := net.Dial("unix", cmp.Or(os.Getenv(wire.Variable), wire.Socket))
	if err != nil {
		return 0, err
	}
	send, receive := json.NewEncoder(conn), json.NewDecoder(conn)
	if err := send.Encode(wire.Request{Args: os.Args[1:], Dir: dir, TimeZone: cmp.Or(os.Getenv("TZ"), "Etc/UTC")}); err != nil {
		return 0, err
	}
	for {
		var out wire.Output
		if err := receive.Decode(&out); err != nil {
			return 0, err
		}
		switch {
		case out.Exit != nil:
			return *out.Exit, nil
		case out.WantInput:
			go forwardInput(send)
		case out.Stdout != nil:
			os.Stdout.Write(out.Stdout)
		default:
			os.Stderr.Write(out.Stderr)
		}
	}
}

func forwardInput(send *json.Encoder) {
	buffer := make([]byte, 64<<10)
	info, err := os.Stdin.Stat()
	isPipe := err == nil && info.Mode().Type() == os.ModeNamedPipe
	for {
		n, err := os.Stdin.Read(buffer)
		if send.Encode(wire.Input{Data: buffer[:n], End: err != nil, ClosedPipe: err != nil && isPipe}) != nil || err != nil {
			return
		}
	}
}
