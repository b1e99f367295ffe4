//go:build unix

package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// Tests run under nohup would pass the ignored SIGHUP on to every dibs that a
// script starts. A signal that is caught instead is not inherited.
func init() {
	if runsScripts := filepath.Base(os.Args[0]) != "dibs"; runsScripts && signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}
