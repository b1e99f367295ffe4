// Package acceptance has only tests: what a swarm does to a task board, told
// through the interfaces that its agents use.
//
// The scenarios are numbered, and each runs on one node and, where that makes
// sense, on three. The swarm and load tests run on real processes.
package acceptance
