// Package chaos is the fault suite. It runs clients against three real
// "dibs serve" processes, breaks those processes, their links, clocks and disks,
// and checks what the clients saw.
//
// Its parts are kept apart:
//
//	traffic   traffic.go, perform.go, httpbackend.go
//	faults    faults*.go, on cluster.go and network.go
//	model     model.go, which shares no code with packages fsm and actor
//	checking  check.go, ledger.go, final.go
//	build     overlay.go, instrument.go, bugs.go, package probe
//
// Invariants:
//   - a run passes only on evidence: a fault that did not fire, too little
//     traffic and a search that timed out all fail it;
//   - a seed fixes the faults and every client's dice, though not the timing;
//   - the shipped binary has no hook for any of this. The suite builds its own
//     with "go build -overlay", and a patch that no longer fits is an error.
package chaos
