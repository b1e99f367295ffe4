package procgroup

import "syscall"

// dieWithParent covers the command itself if the guard is killed along with us.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
