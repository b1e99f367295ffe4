package localcluster

import (
	"os/exec"
	"syscall"
)

// startTied starts cmd so that it dies with the calling thread.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	// In a group of its own, the child leaves Ctrl-C to its parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return func() {}, cmd.Start()
}
