package programs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"

	"multipass-autoscaler/internal/base/statedir"
)

const programMode = 0o700

// entry is the place of one program in the cache, which holds these files:
//
//	NAME-KEY/NAME         the program
//	NAME-KEY/record.json  what the program must be; its time of modification is that of the last use
//	NAME-KEY.lock         locked to write or remove that directory, and never removed itself
type entry struct {
	cache, name, key string
}

// record is written after its program, so a program that has none is never run.
type record struct {
	Image       string        `json:"image"`
	ImageDigest digest.Digest `json:"imageDigest"`
	SHA256      string        `json:"sha256"`
	Size        int64         `json:"size"`
	Modified    time.Time     `json:"modified"`
}

func entryFor(from source) (entry, error) {
	cache, err := statedir.ProgramCache()
	if err != nil {
		return entry{}, err
	}
	// Hosts of several architectures may share a home directory.
	key := digest.FromString(from.image + " " + runtime.GOARCH).Encoded()[:keyLength]
	cache, err = filepath.Abs(cache)
	return entry{cache, from.name, key}, err
}

func (e entry) dir() string        { return filepath.Join(e.cache, e.name+"-"+e.key) }
func (e entry) program() string    { return filepath.Join(e.dir(), e.name) }
func (e entry) recordFile() string { return filepath.Join(e.dir(), "record.json") }

func (e entry) tryLock() (lock *flock.Flock, held bool, err error) {
	if err := os.MkdirAll(e.cache, 0o700); err != nil {
		return nil, false, err
	}
	lock = flock.New(e.dir() + ".lock")
	held, err = lock.TryLock()
	return lock, held, err
}

func (e entry) readRecord() (known record, err error) {
	text, err := os.ReadFile(e.recordFile())
	if err != nil {
		return known, err
	}
	return known, json.Unmarshal(text, &known)
}

// use reports whether the program is intact. It reads the program only if that has been touched.
func (e entry) use() bool {
	known, err := e.readRecord()
	if err != nil {
		return false
	}
	info, err := os.Stat(e.program())
	if err != nil || info.Size() != known.Size || info.Mode()&0o100 == 0 {
		return false
	}
	if !info.ModTime().Equal(known.Modified) {
		if !hasSHA256(e.program(), known.SHA256) {
			return false
		}
		_ = os.Chtimes(e.program(), time.Time{}, known.Modified) // A cache that is read-only serves too.
	}
	_ = os.Chtimes(e.recordFile(), time.Time{}, time.Now())
	return true
}

func hasSHA256(path, want string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	got, err := digest.SHA256.FromReader(file)
	return err == nil && got.Encoded() == want
}

// store replaces the program, or leaves nothing. The caller holds the lock.
func (e entry) store(content io.Reader, known record) (err error) {
	if err := errors.Join(os.RemoveAll(e.dir()), os.Mkdir(e.dir(), 0o700)); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(e.dir())
		}
	}()
	file, err := os.OpenFile(e.program(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, programMode)
	if err != nil {
		return err
	}
	hash := digest.SHA256.Digester()
	known.Size, err = io.Copy(io.MultiWriter(file, hash.Hash()), content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", e.program(), err)
	}
	known.SHA256 = hash.Digest().Encoded()
	// Any later write changes a time in the past, and a whole second survives the archive of a CI cache.
	known.Modified = time.Now().Add(-time.Minute).Truncate(time.Second)
	text, err := json.MarshalIndent(known, "", "  ")
	if err := errors.Join(err, os.Chtimes(e.program(), time.Time{}, known.Modified)); err != nil {
		return err
	}
	return statedir.WriteFile(e.recordFile(), append(text, '\n'))
}
