//go:build unix

package localcluster

import (
	"os"
	"syscall"
)

func setPaused(process *os.Process, paused bool) error {
	if paused {
		return process.Signal(syscall.SIGSTOP)
	}
	return process.Signal(syscall.SIGCONT)
}
