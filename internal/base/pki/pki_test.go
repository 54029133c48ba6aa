package pki

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"multipass-autoscaler/internal/base/logging"
)

func TestMain(m *testing.M) {
	logging.Setup()
	os.Exit(m.Run())
}

func open(t *testing.T, dir string) (*Authority, Credentials) {
	t.Helper()
	authority, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return authority, credentials(t, authority)
}

func credentials(t *testing.T, authority *Authority) Credentials {
	t.Helper()
	c, err := authority.Credentials(Autoscaler)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func configs(t *testing.T, authority *Authority, hosts ...string) (server, client *tls.Config) {
	t.Helper()
	server, serverErr := authority.ServerTLS(hosts...)
	client, clientErr := ClientTLS(authority.Paths(Autoscaler))
	if err := errors.Join(serverErr, clientErr); err != nil {
		t.Fatal(err)
	}
	client.ServerName = "localhost"
	return server, client
}

// handshake connects to 127.0.0.1, whatever name the client expects.
func handshake(server, client *tls.Config) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, server).Handshake()
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-served)
}

func TestTheServerNamesTheDialedAddressAndTheGivenHosts(t *testing.T) {
	authority, _ := open(t, t.TempDir())
	server, client := configs(t, authority, "laptop.example", "192.0.2.1", "")
	for name, want := range map[string]bool{"127.0.0.1": true, "laptop.example": true, "192.0.2.1": true, "192.0.2.2": false, "other.example": false} {
		client.ServerName = name
		if err := handshake(server, client); (err == nil) != want {
			t.Errorf("as %s: %v", name, err)
		}
	}
}

func TestOnASocketTheServerHasTheNameThatTheAutoscalerExpects(t *testing.T) {
	if err := serverTemplate(&net.UnixAddr{}, nil).VerifyHostname("unix"); err != nil {
		t.Error(err)
	}
}

func TestAGuestWhoseClockLagsTrustsTheServer(t *testing.T) {
	authority, _ := open(t, t.TempDir())
	server, client := configs(t, authority)
	client.Time = func() time.Time { return time.Now().AddDate(0, -1, 0) }
	if err := handshake(server, client); err != nil {
		t.Error(err)
	}
}

func TestRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		authority, first := open(t, dir)
		server, oldClient := configs(t, authority)

		time.Sleep(leafLife - renewalMargin - time.Hour)
		if _, again := open(t, dir); !bytes.Equal(again.Cert, first.Cert) || !bytes.Equal(again.CA, first.CA) {
			t.Error("a certificate changed before it was due")
		}
		time.Sleep(2 * time.Hour)
		if renewed := credentials(t, authority); bytes.Equal(renewed.Cert, first.Cert) || !bytes.Equal(renewed.Key, first.Key) {
			t.Error("want a new certificate for the same key")
		}
		if err := handshake(server, oldClient); err != nil {
			t.Errorf("an autoscaler that has not restarted yet: %v", err)
		}

		time.Sleep(5 * year)
		if err := handshake(server, oldClient); err == nil {
			t.Error("an expired certificate was accepted")
		}
		credentials(t, authority)
		if _, client := configs(t, authority); handshake(server, client) != nil {
			t.Errorf("a server that has run for years: %v", handshake(server, client))
		}
	})
}

func TestAnAuthorityNearItsEndIsReplacedWithItsCertificates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		old, first := open(t, dir)
		time.Sleep(authorityLife - leafLife/2)
		credentials(t, old)
		authority, second := open(t, dir)
		if bytes.Equal(first.CA, second.CA) {
			t.Error("the authority was kept")
		}
		if err := handshake(configs(t, authority)); err != nil {
			t.Error(err)
		}
	})
}

func TestDamagedFiles(t *testing.T) {
	for _, name := range []string{"autoscaler.crt", "autoscaler.key", "ca.crt", "ca-key.pem"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			open(t, dir)
			path := filepath.Join(dir, "pki", name)
			if err := os.Truncate(path, 100); err != nil {
				t.Fatal(err)
			}
			if name == "ca-key.pem" {
				// Replacing it unasked would lock the deployed autoscaler out.
				if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
					t.Errorf("got %v", err)
				}
				return
			}
			authority, _ := open(t, dir)
			if err := handshake(configs(t, authority)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := t.TempDir()
	open(t, dir)
	for _, name := range []string{".", "ca-key.pem", "autoscaler.key"} {
		if info, err := os.Stat(filepath.Join(dir, "pki", name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}
