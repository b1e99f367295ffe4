// Package cli is the dibs command line: commands, flags, tables and progress.
//
// Every command keeps to these rules:
//   - the answer goes to standard output, and all else to standard error;
//   - text that users wrote passes through oneLine, manyLines or printJSON, so
//     no control character in it reaches a terminal;
//   - a command returns its error, and exit.go alone turns that into a message
//     and an exit code;
//   - a bearer token is never taken as an argument, where others could read it.
package cli
