// Package version is the one source of this build's version, for the command
// line, a node's status and the MCP handshake alike.
package version

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/dibs/dibs"

// linked is set by -ldflags "-X github.com/dibs/dibs/internal/version.linked=v1.2.3".
var linked string

var current = sync.OnceValue(func() string {
	if linked != "" {
		return linked
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		// In a program that embeds a node, dibs is a dependency.
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
})

// String returns the version given to the linker, else the one that the go
// command recorded, else "devel".
func String() string { return current() }
