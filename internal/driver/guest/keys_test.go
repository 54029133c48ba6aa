package guest

import (
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

const (
	hostKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	enrolment = "enrolled ubuntu 192.0.2.1 50000 192.0.2.7 22 " + hostKey + " root@a\r\n"
)

func TestParsePin(t *testing.T) {
	for output, want := range map[string]pin{
		enrolment:                               {User: "ubuntu", Address: "192.0.2.7:22", HostKey: hostKey},
		"\x1b[2KStarting a  \b/\b-" + enrolment: {User: "ubuntu", Address: "192.0.2.7:22", HostKey: hostKey},
		strings.Replace(enrolment, "192.0.2.7", "2001:db8::7", 1): {User: "ubuntu", Address: "[2001:db8::7]:22", HostKey: hostKey},
		strings.Replace(enrolment, "192.0.2.7", "name.test", 1):   {},
		strings.Replace(enrolment, " 22 ", " 65536 ", 1):          {},
		strings.Replace(enrolment, "HR4f", "", 1):                 {},
		"enrolled ubuntu  " + hostKey:                             {},
		"":                                                        {},
	} {
		if got, err := parsePin(output); got != want || (err == nil) != (want != pin{}) {
			t.Errorf("%q: got %+v, %v; want %+v", output, got, err, want)
		}
	}
}

func FuzzParsePin(f *testing.F) {
	f.Add(enrolment)
	f.Add("\x1b[2K\b-enrolled u ::1 1 ::1 22 " + hostKey)
	f.Fuzz(func(t *testing.T, output string) {
		got, err := parsePin(output)
		if err != nil {
			return
		}
		_, addressErr := netip.ParseAddrPort(got.Address)
		_, _, _, _, keyErr := ssh.ParseAuthorizedKey([]byte(got.HostKey))
		if got.User == "" || addressErr != nil || keyErr != nil || !strings.Contains(output, got.HostKey) {
			t.Errorf("got %+v, with which nobody can log in: %v, %v", got, addressErr, keyErr)
		}
	})
}
