// Command dibs runs a node of the dibs task coordinator and talks to one.
// Run "dibs help" for its commands.
package main

import (
	"os"

	"github.com/dibs/dibs/internal/cli"
)

func main() { os.Exit(cli.Main()) }
