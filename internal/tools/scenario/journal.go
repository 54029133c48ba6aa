package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"multipass-autoscaler/internal/base/statedir"
)

const journalSuffix = ".jsonl"

// journal is the file in which a run writes each change, before it makes it where it can, so that `scenario clean`
// can undo a run that was killed. The run holds a lock beside it for as long as it lives.
type journal struct {
	heading
	changes []change

	file *os.File
	lock *flock.Flock
}

// heading is a journal's first line.
type heading struct {
	// Run is the value of the label on all that the run makes, and Cluster the UID of its kube-system.
	Run      string `json:"run"`
	Cluster  string `json:"cluster"`
	Host     string `json:"host"`
	Scenario string `json:"scenario"`
	// StateDir is that of the cluster's provider, if one ran.
	StateDir string `json:"stateDir,omitempty"`
}

// startJournal keeps the changes only in memory if dir is empty.
func startJournal(dir string, first heading) (*journal, error) {
	j := &journal{heading: first}
	if dir == "" {
		return j, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, first.Run+journalSuffix)
	j.lock = flock.New(path + ".lock")
	err := j.lock.Lock()
	if err == nil {
		j.file, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	}
	if err == nil {
		err = json.NewEncoder(j.file).Encode(first)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the record of the run: %w", err), j.close(true))
	}
	return j, nil
}

func (j *journal) note(c change) error {
	j.changes = append(j.changes, c)
	if j.file == nil {
		return nil
	}
	return json.NewEncoder(j.file).Encode(c)
}

// close keeps the file unless all of it has been undone.
func (j *journal) close(undone bool) error {
	if j.file == nil {
		return nil
	}
	err := errors.Join(j.file.Close(), j.lock.Close())
	if undone {
		err = errors.Join(err, os.Remove(j.file.Name()), os.Remove(j.lock.Path()))
	}
	return err
}

// openJournal returns nil for that of a run that still lives.
func openJournal(path string) (*journal, error) {
	j := &journal{lock: flock.New(path + ".lock")}
	free, err := j.lock.TryLock()
	if !free {
		return nil, err
	}
	if j.file, err = os.Open(path); err != nil {
		return nil, errors.Join(err, j.lock.Close())
	}
	lines := json.NewDecoder(j.file)
	for err = lines.Decode(&j.heading); err == nil; {
		var next change
		if err = lines.Decode(&next); err == nil {
			j.changes = append(j.changes, next)
		}
	}
	// A line that was cut short is of a change that was never made.
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", path, err), j.close(false))
	}
	return j, nil
}

// JournalDir is where runs keep their journals by default. No cluster's name has a dot.
func JournalDir() (string, error) { return statedir.Cluster(".scenarios") }
