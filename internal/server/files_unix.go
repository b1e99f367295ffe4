//go:build unix

package server

import "syscall"

// openFileLimit is 0 if unknown. Go has raised it as far as it can go.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, 1<<30))
}
