// Package dibs is the vocabulary of the dibs task coordinator: its records,
// requests, replies, errors and limits, the table of operations, and [Client].
//
// Get a Client from embedded.Open, which runs a node in this process, or from
// remote.Dial, which talks to a cluster. Both keep the same promises:
//
//   - a claim has one holder at a time, and a holder that lost it can no
//     longer finish the task;
//   - an acknowledged write is on the disk of a majority, and a write that the
//     client retries happens once;
//   - every node gives the same claims and stamps, and no read goes back in time.
//
// The package imports nothing else of dibs. Field names in the json tags are
// also the names in the log and on the stream, so they are never reused.
package dibs
