//go:build unix

package probe

import (
	"fmt"
	"io/fs"
	"syscall"
)

func inodeOf(info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino) }
