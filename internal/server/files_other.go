//go:build !unix

package server

// openFileLimit is 0 if unknown.
func openFileLimit() int { return 0 }
