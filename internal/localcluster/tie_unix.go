//go:build unix && !linux

package localcluster

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts cmd beside a watchdog, which kills it when the pipe from
// this process closes. Only Linux has a signal for the death of a parent.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	ownGroup := &syscall.SysProcAttr{Setpgid: true} // leaves Ctrl-C to the parent
	cmd.SysProcAttr = ownGroup
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watchdog := exec.Command("/bin/sh", "-c", `read _; kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	watchdog.SysProcAttr = ownGroup
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}
