package guest

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/golang/glog"
	"golang.org/x/crypto/ssh"

	"multipass-autoscaler/internal/base/config"
	"multipass-autoscaler/internal/base/statedir"
	"multipass-autoscaler/provider"
)

// KeyFile is the cluster's private key, from the state directory.
const KeyFile = "ssh/key"

func pinFile(vm string) string { return "ssh/" + vm + ".json" }

// enrolScript lets the key in $1 log in, and says how. It is one line, as it goes through a command line of the host.
const enrolScript = `umask 077 && mkdir -p .ssh && ` +
	`{ grep -qsF "$1" .ssh/authorized_keys || { printf '\n%s\n' "$1" >>.ssh/authorized_keys && sync .ssh/authorized_keys; }; } && ` +
	`echo enrolled "$(id -un)" "$SSH_CONNECTION" "$(cat /etc/ssh/ssh_host_ed25519_key.pub)"`

// enrolled finds the script's line, before which Multipass can put a spinner.
var enrolled = regexp.MustCompile(`enrolled (\S+) \S+ \d+ (\S+) (\d+) (ssh-ed25519 \S+)`)

// pin is how to reach one guest, and how to know it.
type pin struct {
	User    string      `json:"user"`
	Address string      `json:"address"`
	HostKey string      `json:"hostKey"`
	Host    config.Host `json:"host,omitzero"`
}

// keys holds our key, and those of the guests.
type keys struct {
	stateDir string
	exec     Exec

	mu     sync.Mutex
	signer ssh.Signer
}

// own makes a key if there is none to use. That loses nothing, since any guest can be given the new one.
func (k *keys) own() (ssh.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	path := filepath.Join(k.stateDir, KeyFile)
	if k.signer != nil {
		return k.signer, nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = createKey(path)
	}
	if err == nil {
		k.signer, err = ssh.ParsePrivateKey(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the SSH key %s: %w; without that file, a new key is made", path, err)
	}
	return k.signer, nil
}

func createKey(path string) ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "multipass-autoscaler")
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(block)
	return text, statedir.WriteFile(path, text)
}

// pinned is nil for a guest that we have never met.
func (k *keys) pinned(vm string) (*pin, error) {
	path := filepath.Join(k.stateDir, pinFile(vm))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found pin
	if err := json.Unmarshal(data, &found); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); delete it to take the guest's host key on trust again", path, err)
	}
	return &found, nil
}

// enrol gives a guest our public key, and pins its address and host key. A host key is never replaced.
func (k *keys) enrol(ctx context.Context, at config.Host, vm string, earlier *pin) (pin, error) {
	signer, err := k.own()
	if err != nil {
		return pin{}, err
	}
	authorized := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + " multipass-autoscaler"
	script := enrolScript
	if at.Network != "" {
		script += ` && printf 'bridged ' && ` + FindBridgedAddress
	}
	output, err := k.exec(ctx, at, vm, "sh", "-c", script, "enrol", authorized)
	if err != nil {
		return pin{}, err
	}
	current, err := parsePin(output)
	path := filepath.Join(k.stateDir, pinFile(vm))
	if err == nil && earlier != nil && earlier.HostKey != current.HostKey {
		err = fmt.Errorf("the guest's SSH host key has changed, so nothing is sent to it; if that was your doing, delete %s", path)
	}
	if err != nil {
		return pin{}, provider.Mark(err, provider.ErrLockedOut)
	}
	if current.Host = at; at.Network != "" {
		if current, err = current.onBridge(output); err != nil {
			return pin{}, provider.Mark(err, provider.ErrLockedOut)
		}
	}
	data, err := json.Marshal(current)
	if err != nil {
		return pin{}, err
	}
	// A full disk must not keep a VM from being stopped.
	if err := statedir.WriteFile(path, data); err != nil {
		glog.Warningf("%s: cannot keep its host key: %v", vm, err)
	}
	return current, nil
}

// parsePin refuses a key that is garbled: once pinned, it would shut the real one out.
func parsePin(output string) (pin, error) {
	unusable := fmt.Errorf("the guest has not given its address and ed25519 host key, but %.200q", output)
	match := enrolled.FindStringSubmatch(output)
	if match == nil {
		return pin{}, unusable
	}
	found := pin{User: match[1], Address: net.JoinHostPort(match[2], match[3]), HostKey: match[4]}
	_, addressErr := netip.ParseAddrPort(found.Address)
	_, _, _, _, keyErr := ssh.ParseAuthorizedKey([]byte(found.HostKey))
	if addressErr != nil || keyErr != nil {
		return pin{}, unusable
	}
	return found, nil
}

func (k *keys) clientConfig(guest pin) (*ssh.ClientConfig, error) {
	signer, err := k.own()
	if err != nil {
		return nil, err
	}
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(guest.HostKey))
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		User:              guest.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback:   ssh.FixedHostKey(hostKey),
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	}, nil
}

func (k *keys) forget(vm string) error {
	if err := os.Remove(filepath.Join(k.stateDir, pinFile(vm))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// KnownAddresses returns where each guest was last reached, by any process.
func (p *Pool) KnownAddresses() (addresses []netip.Addr) {
	files, _ := fs.Glob(os.DirFS(p.keys.stateDir), pinFile("*")) // The pattern is sound.
	for _, file := range files {
		// A damaged pin is reported where it is needed.
		if pinned, _ := p.keys.pinned(strings.TrimSuffix(filepath.Base(file), ".json")); pinned != nil {
			if address, err := netip.ParseAddrPort(pinned.Address); err == nil && address.Addr().Is4() {
				addresses = append(addresses, address.Addr())
			}
		}
	}
	return addresses
}
