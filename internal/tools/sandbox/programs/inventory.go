package programs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"time"

	"multipass-autoscaler/internal/base/statedir"
)

const keyLength = 16

var entryName = regexp.MustCompile(fmt.Sprintf(`^([a-z-]+)-([0-9a-f]{%d})$`, keyLength))

// Cached is a program that the cache holds.
type Cached struct {
	Image, Path, SHA256 string
	Size                int64
	Used                time.Time
}

// List returns the programs in the order of their names. The total includes what a killed download has left.
func List() (programs []Cached, total int64, err error) {
	all, err := entries()
	for _, kept := range all {
		total += kept.size()
		known, unreadable := kept.readRecord()
		if info, err := os.Stat(kept.recordFile()); err == nil && unreadable == nil {
			programs = append(programs, Cached{known.Image, kept.program(), known.SHA256, known.Size, info.ModTime()})
		}
	}
	return programs, total, err
}

// Clear removes all but the programs that are being fetched. One that is running goes on.
func Clear() (freed int64, err error) {
	all, err := entries()
	for _, kept := range all {
		size, failure := kept.remove()
		freed, err = freed+size, errors.Join(err, failure)
	}
	return freed, err
}

// entries lists only what this package has written.
func entries() (all []entry, err error) {
	cache, err := statedir.ProgramCache()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(cache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if match := entryName.FindStringSubmatch(file.Name()); match != nil {
			all = append(all, entry{cache, match[1], match[2]})
		}
	}
	return all, err
}

func (e entry) size() int64 {
	info, err := os.Stat(e.program())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (e entry) remove() (freed int64, err error) {
	lock, held, err := e.tryLock()
	if !held {
		return 0, err
	}
	defer lock.Close()
	size := e.size()
	if err := os.RemoveAll(e.dir()); err != nil {
		return 0, err
	}
	return size, nil
}
