package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/golang/glog"

	"multipass-autoscaler/internal/base/statedir"
)

// listen gives the admin service a loopback port of its own, which works whatever the config says.
func (s *Server) listen() error {
	if err := s.listenForAutoscaler(); err != nil {
		return err
	}
	var err error
	if s.adminListener, err = listenTCP(loopback, anyPort); err != nil {
		return fmt.Errorf("listening for the admin service: %w", err)
	}
	return s.metrics.listen(s.options.Config.Metrics.Listen)
}

func (s *Server) listenForAutoscaler() error {
	configured := s.options.Config.Listen
	var err error
	if path, ok := strings.CutPrefix(configured, unixScheme); ok {
		s.address = unixScheme + "//" + path
		s.cloudListener, err = listenUnix(path)
		return err
	}
	host, port := splitAddress(configured)
	switch {
	case configured == "":
		host = loopback
		s.cloudListener, err = s.listenAsBefore(host, defaultPort)
	case port == anyPort:
		s.cloudListener, err = s.listenAsBefore(host, anyPort)
	default:
		s.cloudListener, err = listenTCP(host, port)
		if err != nil && isAway(host) {
			s.address = configured
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("%w; set listen in the config to a free address of this host", err)
	}
	if isWildcard(host) {
		host = loopback
	}
	_, port = splitAddress(s.cloudListener.Addr().String())
	s.address = net.JoinHostPort(host, port)
	return nil
}

// listenAsBefore prefers the port of the last run, since the autoscaler reads its address only at start.
func (s *Server) listenAsBefore(host, secondChoice string) (net.Listener, error) {
	last := rememberedPort(s.options.StateDir)
	listener, err := listenTCP(host, cmp.Or(last, secondChoice))
	if err != nil {
		if listener, err = listenTCP(host, anyPort); err != nil {
			return nil, err
		}
	}
	_, port := splitAddress(listener.Addr().String())
	if port == last {
		return listener, nil
	}
	if last != "" {
		glog.Warningf("Port %s is taken, so the provider moves to port %s. An autoscaler that `up` did not deploy needs the new address.", last, port)
	}
	if err := statedir.WriteFile(filepath.Join(s.options.StateDir, portFile), []byte(port+"\n")); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// rememberedPort is empty if no server has chosen one.
func rememberedPort(stateDir string) string {
	data, _ := os.ReadFile(filepath.Join(stateDir, portFile))
	port := strings.TrimSpace(string(data))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return ""
	}
	return port
}

func listenTCP(host, port string) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// isAway tells an address that the host does not have now from a port that is taken.
func isAway(host string) bool {
	listener, err := listenTCP(host, anyPort)
	if err == nil {
		_ = listener.Close()
	}
	return err != nil
}

// listenUnix replaces a socket that a killed provider left behind, and nothing else.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("%w; set listen in the config to a short, unused path in a directory that exists", err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

const awayRetry = 2 * time.Second

// serveAutoscaler also waits for a configured address that comes and goes. On macOS, the host has its
// address on the VMs' network only while one of them runs.
func (s *Server) serveAutoscaler(ctx context.Context) error {
	for listener := s.cloudListener; ; listener = nil {
		var err error
		if listener == nil {
			listener, err = net.Listen("tcp", s.address)
			s.SetProblem("listen", "the autoscaler cannot reach the provider until this host has the address "+s.address, err)
		}
		if err == nil {
			_ = serving(s.cloudServer.Serve, listener)(ctx) // The next attempt to listen says what is wrong.
		}
		select {
		case <-time.After(awayRetry):
		case <-ctx.Done():
			return nil
		}
	}
}
