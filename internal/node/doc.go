// Package node puts the FSM on Raft, and carries every call between the two
// and its caller: group commit, reads, waits, forwarding, ticks and board time.
//
// Its invariants:
//   - a write is answered only from an entry that the local FSM has applied;
//   - a read that is not stale follows an entry proposed after it arrived;
//   - one entry is in flight at a time, and an idle board writes none;
//   - a leader commits an entry of its own term before any command;
//   - board time follows the leader's monotonic clock, and jumps only to a
//     time that a majority's wall clocks have reached;
//   - a call from a stream gets one attempt, and one from this process as many
//     as it needs, under one number.
package node
