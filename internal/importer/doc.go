// Package importer moves tasks in from other tools' files, and out into a file
// of our own. [Read] parses and checks a file, [Source.Import] sends it to a
// board, and [Export] writes what Read takes back.
//
// Invariants:
//   - a file that Read refuses has written nothing, and the error names the line or row;
//   - every task has an id or a key that depends only on the file, so a second
//     import adds nothing and an interrupted one can be finished;
//   - whatever is not carried over as it was is in the [Report];
//   - a dry run is a real run against a scratch copy of the board's graph;
//   - an export holds no token, and one that was cut short is refused.
package importer
