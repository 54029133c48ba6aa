package guesttest

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

func (g *Guest) acceptAll(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		settings := &ssh.ServerConfig{PublicKeyCallback: g.authorize}
		g.mu.Lock()
		settings.AddHostKey(g.hostKey)
		g.connections = append(g.connections, conn)
		g.mu.Unlock()
		g.workers.Go(func() { g.serve(conn, settings) })
	}
}

func (g *Guest) authorize(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	if !strings.Contains(g.Read(".ssh/authorized_keys"), "\n"+strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))) {
		return nil, errors.New("the key is not authorized")
	}
	return &ssh.Permissions{}, nil
}

func (g *Guest) serve(conn net.Conn, settings *ssh.ServerConfig) {
	client, channels, requests, err := ssh.NewServerConn(conn, settings)
	if err != nil {
		return
	}
	g.workers.Go(func() { g.answerAll(client, requests) })
	for offer := range channels {
		if channel, requests, err := offer.Accept(); err == nil {
			g.workers.Go(func() { g.session(channel, requests) })
		}
	}
}

// session runs one command, as a login shell would.
func (g *Guest) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	request := <-requests
	var payload struct{ Command string }
	if request == nil || request.Type != "exec" || ssh.Unmarshal(request.Payload, &payload) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	g.mu.Lock()
	g.commands = append(g.commands, payload.Command)
	faults := g.faults
	g.mu.Unlock()
	if faults.DropAtCommand {
		g.Drop()
		return
	}
	cmd := g.command(g.t.Context(), "bash", "-c", payload.Command)
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err != nil || request.Reply(true, nil) != nil {
		return
	}
	go pour(stdin, channel)
	if err := cmd.Run(); cmd.ProcessState == nil {
		g.t.Log(err)
		return
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode() & 0xff)}))
}

// answerAll refuses every request but a forward, as OpenSSH does a keep-alive.
func (g *Guest) answerAll(client ssh.Conn, requests <-chan *ssh.Request) {
	var listener net.Listener
	defer func() { g.endForward(listener) }()
	for request := range requests {
		switch request.Type {
		case "tcpip-forward":
			listener = g.startForward(client, request)
		case "cancel-tcpip-forward":
			g.endForward(listener)
			_ = request.Reply(true, nil)
		default:
			_ = request.Reply(false, nil)
		}
	}
}

// endpoint is an address as the SSH protocol has it.
type endpoint struct {
	Host string
	Port uint32
}

// startForward returns nil if it has refused.
func (g *Guest) startForward(client ssh.Conn, request *ssh.Request) net.Listener {
	g.mu.Lock()
	defer g.mu.Unlock()
	var wanted endpoint
	if g.faults.RefuseForwards || ssh.Unmarshal(request.Payload, &wanted) != nil || wanted.Host != "127.0.0.1" {
		_ = request.Reply(false, nil)
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(wanted.Host, strconv.Itoa(int(wanted.Port))))
	if err != nil {
		_ = request.Reply(false, nil)
		return nil
	}
	g.forwarded = listener.Addr().String()
	port := uint32(listener.Addr().(*net.TCPAddr).AddrPort().Port())
	_ = request.Reply(true, ssh.Marshal(struct{ Port uint32 }{port}))
	go relayAll(listener, client, endpoint{wanted.Host, port})
	return listener
}

func (g *Guest) endForward(listener net.Listener) {
	if listener == nil {
		return
	}
	listener.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.forwarded == listener.Addr().String() {
		g.forwarded = ""
	}
}

func relayAll(listener net.Listener, client ssh.Conn, own endpoint) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		// The second address is the origin's, which nobody reads.
		channel, requests, err := client.OpenChannel("forwarded-tcpip", append(ssh.Marshal(own), ssh.Marshal(own)...))
		if err != nil {
			conn.Close()
			continue
		}
		go ssh.DiscardRequests(requests)
		go pour(channel, conn)
		go pour(conn, channel)
	}
}

func pour(to io.WriteCloser, from io.Reader) {
	_, _ = io.Copy(to, from)
	to.Close()
}
