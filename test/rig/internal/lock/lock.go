//go:build linux

// Package lock takes file locks, which end with their holder however it dies.
package lock

import (
	"os"

	"golang.org/x/sys/unix"
)

// Wait opens a file with the flags and locks it until it is closed.
func Wait(path string, flags int) (*os.File, error) {
	return open(path, flags, unix.LOCK_EX)
}

// Try is like Wait, but fails if the lock is taken.
func Try(path string, flags int) (*os.File, error) {
	return open(path, flags, unix.LOCK_EX|unix.LOCK_NB)
}

func open(path string, flags, how int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		file.Close()
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return file, nil
}
