//go:build unix && !linux

package procgroup

import "syscall"

// dieWithParent has nothing to ask of these kernels; the guard does it all.
func dieWithParent(*syscall.SysProcAttr) {}
