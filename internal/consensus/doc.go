// Package consensus runs hashicorp/raft for any raft.FSM: the data directory,
// a node's identity, forming and joining a cluster, the traffic between
// nodes, snapshots and compaction. It knows nothing of what entries mean.
//
// Invariants:
//   - A member's id is made with its data directory, so a node that lost its
//     disk never votes or acknowledges under its old id.
//   - A directory belongs to one cluster for good. A list of peers forms a
//     cluster only when each of them says that it has never been in one.
//   - A Raft connection joins two nodes of one cluster, and reaches the very
//     member that it was meant for.
//   - After a disk error nothing leaves the node and nothing reaches the FSM.
//   - A node starts from its newest snapshot or not at all.
//   - No call waits for ever on a Raft that has shut down.
package consensus
