package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"multipass-autoscaler/test/must"
)

// filled returns a closed store of many pages, and its records.
func filled(t *testing.T) (string, map[string][]byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.db")
	records := map[string][]byte{}
	for i := range 100 {
		records[fmt.Sprint("machine/", i)] = fmt.Appendf(nil, `{"name":"vm-%0200d"}`, i)
	}
	store, _, err := Open(path)
	must.Succeed(t, err)
	must.Succeed(t, store.Write(records))
	must.Succeed(t, store.Close())
	return path, records
}

func TestRecordsSurviveAndArePrivate(t *testing.T) {
	path, want := filled(t)
	store, _, err := Open(path)
	must.Succeed(t, err)
	must.Succeed(t, store.Write(map[string][]byte{"machine/1": nil, "machine/2": []byte("new"), "never there": nil}))
	must.Succeed(t, store.Close())
	delete(want, "machine/1")
	want["machine/2"] = []byte("new")

	store, got, err := Open(path)
	must.Succeed(t, err)
	defer store.Close()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestOneProcessAtATime(t *testing.T) {
	path, _ := filled(t)
	store, _, err := Open(path)
	must.Succeed(t, err)
	defer store.Close()
	if _, _, err := Open(path); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestABadStoreIsRefusedAndLeftAlone(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(path string) error {
			content, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, change(content), 0o600))
		}
	}
	edit := func(change func(*bolt.Tx) error) func(string) error {
		return func(path string) error {
			db, err := bolt.Open(path, 0o600, nil)
			if err != nil {
				return err
			}
			return errors.Join(db.Update(change), db.Close())
		}
	}
	pages := 2 * os.Getpagesize()
	for name, test := range map[string]struct {
		spoil func(string) error
		want  error
	}{
		"text":           {rewrite(func([]byte) []byte { return []byte("not a store") }), ErrDamaged},
		"emptied":        {rewrite(func([]byte) []byte { return nil }), ErrDamaged},
		"cut short":      {rewrite(func(b []byte) []byte { return b[:2*pages] }), ErrDamaged},
		"pages zeroed":   {rewrite(func(b []byte) []byte { clear(b[pages:]); return b }), ErrDamaged},
		"a changed name": {rewrite(func(b []byte) []byte { return bytes.Replace(b, []byte("vm-0"), []byte("vm-1"), 1) }), ErrDamaged},
		"a lost record":  {edit(func(tx *bolt.Tx) error { return tx.Bucket([]byte(recordsBucket)).Delete([]byte("machine/7")) }), ErrDamaged},
		"newer": {edit(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte(strconv.Itoa(Format+1)))
		}), ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			path, _ := filled(t)
			must.Succeed(t, test.spoil(path))
			before, _ := os.ReadFile(path)
			if _, _, err := Open(path); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

const writerPath = "STORE_TEST_WRITER"

// TestAKillInMidWriteKeepsEveryAcknowledgedCommit kills a real process that does nothing but write.
func TestAKillInMidWriteKeepsEveryAcknowledgedCommit(t *testing.T) {
	if path := os.Getenv(writerPath); path != "" {
		writeAndReport(t, path)
	}
	for range 10 {
		path := filepath.Join(t.TempDir(), "store.db")
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		writer.Env = append(os.Environ(), writerPath+"="+path)
		reports, err := writer.StdoutPipe()
		must.Succeed(t, err)
		must.Succeed(t, writer.Start())
		var acknowledged int
		for err == nil {
			if _, err = fmt.Fscanln(reports, &acknowledged); acknowledged == 3 {
				time.AfterFunc(rand.N(5*time.Millisecond), func() { _ = writer.Process.Kill() })
			}
		}
		_ = writer.Wait()

		store, records, err := Open(path)
		must.Succeed(t, err)
		must.Succeed(t, store.Close())
		if stored, _ := strconv.Atoi(string(records["a"])); stored < max(acknowledged, 3) || !bytes.Equal(records["a"], records["b"]) {
			t.Errorf("commit %d was acknowledged, and the store holds %s", acknowledged, records)
		}
	}
}

func writeAndReport(t *testing.T, path string) {
	store, _, err := Open(path)
	must.Succeed(t, err)
	for commit := 1; commit < 100_000; commit++ {
		value := []byte(strconv.Itoa(commit))
		must.Succeed(t, store.Write(map[string][]byte{"a": value, "b": value}))
		fmt.Println(commit)
	}
	t.Fatal("never killed")
}
