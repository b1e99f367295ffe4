// Package compat holds tests only. They show that this version opens what every
// earlier one wrote.
//
// Each folder of testdata is one storage format, and never changes once released:
//
//	data.zip     a data directory, with a snapshot and a log after it
//	dibs.backup  a backup of the same state
//	calls.jsonl  calls, each with what its reply must contain
//
// docs/storage.md says how to add one.
package compat
