// Package store keeps the provider's records in one versioned, checksummed file that serves one
// process at a time.
package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format is the version of the file's layout and of the records in it.
const Format = 2

const (
	metaBucket    = "meta"
	formatKey     = "format"
	recordsBucket = "records"

	// lockPatience covers a process that is just exiting.
	lockPatience = 500 * time.Millisecond
)

// The reasons why a store does not open. The file is left as it was.
var (
	ErrLocked  = errors.New("another multipass-autoscaler is using it")
	ErrNewer   = errors.New("a newer release wrote it")
	ErrDamaged = errors.New("it is damaged")
)

// Store is an open file.
type Store struct {
	db   *bolt.DB
	file fs.FileInfo
	// format is the one that the file had when it was opened.
	format int
}

// Open locks the file, making it if there is none, and returns all its records.
func Open(path string) (*Store, map[string][]byte, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if err := create(path); err != nil {
			return nil, nil, err
		}
	case err == nil && info.Size() == 0:
		return nil, nil, fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	store := &Store{}
	records, err := store.load(path)
	if err != nil {
		if store.db != nil {
			_ = store.db.Close() // nothing was written
		}
		return nil, nil, err
	}
	return store, records, nil
}

// create makes the file appear whole or not at all, so that anything less is damage.
func create(path string) error {
	draft := path + ".new-" + rand.Text()
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(format), db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link does not replace the store of a process that was quicker.
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func format(tx *bolt.Tx) error {
	_, metaErr := tx.CreateBucket([]byte(metaBucket))
	_, err := tx.CreateBucket([]byte(recordsBucket))
	if err := errors.Join(metaErr, err); err != nil {
		return err
	}
	return stamp(tx)
}

func stamp(tx *bolt.Tx) error {
	return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte(strconv.Itoa(Format)))
}

func (s *Store) load(path string) (records map[string][]byte, err error) {
	// bbolt panics on a bad page, and faults on one past the end of a file that was cut short.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()

	s.db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: lockPatience})
	var pathError *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrLocked
	case errors.As(err, &pathError):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if s.file, err = os.Stat(path); err != nil {
		return nil, err
	}
	err = s.db.View(func(tx *bolt.Tx) error {
		records, err = s.read(tx)
		return err
	})
	return records, err
}

func (s *Store) read(tx *bolt.Tx) (map[string][]byte, error) {
	records := map[string][]byte{}
	meta, bucket := tx.Bucket([]byte(metaBucket)), tx.Bucket([]byte(recordsBucket))
	if meta == nil {
		return nil, fmt.Errorf("%w: it has no format", ErrDamaged)
	}
	s.format, _ = strconv.Atoi(string(meta.Get([]byte(formatKey))))
	switch {
	case s.format > Format:
		return nil, fmt.Errorf("%w (format %d; this release reads %d)", ErrNewer, s.format, Format)
	case s.format < 1 || bucket == nil:
		return nil, fmt.Errorf("%w: it has no format", ErrDamaged)
	}
	err := bucket.ForEach(func(key, sealed []byte) error {
		if len(sealed) < crc32.Size || !bytes.Equal(sealed, seal(key, sealed[crc32.Size:])) {
			return fmt.Errorf("%w: record %q fails its checksum", ErrDamaged, key)
		}
		records[string(key)] = bytes.Clone(sealed[crc32.Size:])
		return nil
	})
	if err == nil && uint64(len(records)) != bucket.Sequence() {
		err = fmt.Errorf("%w: it holds %d records of %d", ErrDamaged, len(records), bucket.Sequence())
	}
	return records, err
}

// Outdated reports whether the records are of an earlier format. The next Write must replace them all.
func (s *Store) Outdated() bool { return s.format < Format }

// Check fails if the file is no longer at its path. Writing to it would still succeed.
func (s *Store) Check() error {
	if now, err := os.Stat(s.db.Path()); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(s.file, now) {
		return fmt.Errorf("the store %s has been deleted or moved", s.db.Path())
	}
	return nil
}

// Write saves all the changes, or none. A nil value deletes its key.
func (s *Store) Write(changes map[string][]byte) error {
	if err := s.Check(); err != nil {
		return err
	}
	return s.db.Update(func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(recordsBucket))
		count := bucket.Sequence()
		for name, value := range changes {
			var err error
			key := []byte(name)
			if bucket.Get(key) != nil {
				count--
			}
			if value == nil {
				err = bucket.Delete(key)
			} else {
				count++
				err = bucket.Put(key, seal(key, value))
			}
			if err != nil {
				return err
			}
		}
		// The count shows a lost record, which no checksum can.
		return errors.Join(bucket.SetSequence(count), stamp(tx))
	})
}

// Close unlocks the file.
func (s *Store) Close() error {
	return s.db.Close()
}

// seal puts a checksum before the value, because bbolt has none for data pages.
func seal(key, value []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
	return append(binary.BigEndian.AppendUint32(nil, sum), value...)
}
