//go:build !linux

package raftlog

import "os"

// syncData is a full sync here; on macOS nothing less reaches the medium.
func syncData(f *os.File) error { return f.Sync() }
