package main

import (
	"os"
	"os/signal"
	"syscall"
)

// outliveClosedPipes keeps a closed pipe, as after `| head`, from ending the program before it has cleaned up.
func outliveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
