package chaos

import "slices"

const (
	walLibrary  = "github.com/tidwall/wal"
	raftLibrary = "github.com/hashicorp/raft"
	boltLibrary = "go.etcd.io/bbolt"
)

// instruments put the probe between a node and its machine. They leave the
// node's logic alone.
var instruments = slices.Concat(clockPatches, diskPatches, phasePatches)

var clockPatches = []patch{
	{files: "internal/consensus/*.go", find: `\btime\.Now\b`, replace: "probe.Now"},
	{files: "internal/node/*.go", find: `\btime\.Now\b`, replace: "probe.Now"},
}

// A sync that these miss counts as never made, so the mistake cannot hide a bug.
const (
	fileSync   = `\b(f|fh|file|parentFH|l\.sfile|s\.stateFile|db\.file)\.Sync\(\)`
	nameChange = `\bos\.(Rename|Remove|RemoveAll)\(`
)

var diskPatches = []patch{
	{files: "internal/raftlog/sync_linux.go", find: `syscall\.Fdatasync\(int\(f\.Fd\(\)\)\)`, replace: "probe.Sync(f)"},
	{files: "internal/raftlog/*.go", find: fileSync, replace: "probe.Sync($1)"},
	{files: "internal/consensus/*.go", find: fileSync, replace: "probe.Sync($1)"},
	{files: "internal/consensus/*.go", find: nameChange, replace: "probe.$1("},
	{library: walLibrary, files: "wal.go", find: fileSync, replace: "probe.Sync($1)"},
	{library: walLibrary, files: "wal.go", find: nameChange, replace: "probe.$1("},
	{library: walLibrary, files: "wal.go", find: `\b(f|l\.sfile)\.Write\(`, replace: "probe.Write($1, "},
	{library: raftLibrary, files: "file_snapshot.go", find: fileSync, replace: "probe.Sync($1)"},
	{library: raftLibrary, files: "file_snapshot.go", find: nameChange, replace: "probe.$1("},
	{library: boltLibrary, files: "bolt_linux.go", find: `syscall\.Fdatasync\(int\(db\.file\.Fd\(\)\)\)`, replace: "probe.Sync(db.file)"},
	{library: boltLibrary, files: "*.go", find: fileSync, replace: "probe.Sync($1)"},

	// A few seconds of light traffic must fill many segments.
	{files: "internal/raftlog/open.go", find: `defaultSegmentBytes = .*`, replace: "defaultSegmentBytes = 4 << 10"},
	{files: "internal/raftlog/tail.go", find: `const spareBytes = .*`, replace: "const spareBytes = 2 << 10"},
}

var phasePatches = []patch{
	{files: "internal/consensus/receive.go", find: `overruns := `, replace: "defer probe.Enter(probe.Install)(); $0"},
	{files: "internal/consensus/compaction.go", find: `if err := r\.Snapshot\(\)`, replace: "defer probe.Enter(probe.Compaction)(); $0"},
	{files: "internal/consensus/membership.go", find: `return r\.RemoveServer\(`, replace: "defer probe.Enter(probe.Removal)(); $0"},
	{files: "internal/consensus/membership.go", find: `return r\.AddNonvoter\(`, replace: "defer probe.Enter(probe.Addition)(); $0"},
	{files: "internal/consensus/membership.go", find: `return r\.AddVoter\(`, replace: "defer probe.Enter(probe.Promotion)(); $0"},
	{files: "internal/consensus/forming.go", find: `err := n\.store\.enroll\(`, replace: "defer probe.Enter(probe.Joining)(); $0"},
}
