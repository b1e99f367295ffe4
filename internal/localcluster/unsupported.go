//go:build !unix

package localcluster

import (
	"errors"
	"os"
	"os/exec"
)

var errUnsupported = errors.New("a local cluster needs Linux, macOS or another Unix")

func startTied(*exec.Cmd) (untie func(), err error) { return nil, errUnsupported }

func setPaused(*os.Process, bool) error { return errUnsupported }
