// Package remote connects a [dibs.Client] to a cluster. It holds both ends of
// the stream that the Go client and forwarding followers use, and links no Raft.
//
// The client numbers its writes and repeats them across failovers, so each
// happens once. It gives unavailable only for a call that did not happen.
//
// # The stream
//
// A stream begins as GET /v1/stream with "Upgrade: dibs-stream/1" and, if the
// node wants one, "Authorization: Bearer TOKEN". After the 101 answer, each side
// sends frames: a 32-bit big-endian length, then that many bytes holding one
// msgpack array. The client sends
//
//	[1, id, op, board, agent, request_id, credential, rules, stale, session, slot, seq, wait_us, body]
//	[2, id, ...the same]  abandon: undo the waiting call of this number, also if it comes later
//	[3, id, ...the same]  barrier: between nodes only
//	[4, id]               drop: stop waiting for this id; no reply need follow
//	[5]                   ping
//
// and the node
//
//	[6, id, status, body]  reply
//	[7, body]              state: first of all, at each change, and for a ping
//
// Calls are pipelined, and replies come in any order. An id is unique on its
// stream. op is a [dibs.OpCode]; session, slot and seq are a [dibs.CallNumber],
// with an empty session and a seq of 0 for none; wait_us is what is left of the
// request's wait. Only a peer's credential is believed.
//
// A body is a byte string that holds a msgpack map, keyed by the JSON names of
// the request, the reply, the [dibs.Error] or the [State]. The status of a reply is
//
//	0  answered; the body is the reply
//	1  refused; the body is the error, as it is for the next two
//	2  not taken: this attempt had no effect, so send it again, here or elsewhere
//	3  in doubt: send it again with the same number or request id
//
// A node closes a stream that breaks these rules, that sends nothing for 20
// seconds, or that leaves its replies unread. The stream's waiting calls then
// leave their queues.
package remote
