//go:build !unix

package probe

import "io/fs"

func inodeOf(fs.FileInfo) string { panic("the fault suite needs Linux, macOS or another Unix") }
