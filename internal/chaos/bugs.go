package chaos

// bug is a mistake that the suite must catch when it is built into the nodes.
type bug struct {
	name    string
	patches []patch
	faults  []string // those that bring it out
	breaks  []error  // the checks of which one must fail
}

var bugs = []bug{
	{
		name:    "acknowledge-before-fsync",
		patches: []patch{{files: "internal/raftlog/tail.go", find: `return syncData\(t\.file\)`, replace: "go syncData(t.file); return nil"}},
		faults:  []string{"power-cut-all", "power-cut-all"},
		breaks:  []error{errLost},
	},
	{
		name:    "read-without-the-quorum",
		patches: []patch{{files: "internal/node/read.go", find: `case a\.Call\.Stale:`, replace: "case true:"}},
		faults:  []string{"slow-links", "partition"},
		breaks:  []error{errIllegal},
	},
	{
		name:    "leader-reads-without-the-quorum",
		patches: []patch{{files: "internal/node/read.go", find: `case a\.Call\.Stale:`, replace: "case a.Call.Stale || r.leading():"}},
		faults:  []string{"pause-leader", "pause-leader", "pause-leader"},
		breaks:  []error{errIllegal},
	},
	{
		name:    "forget-request-ids",
		patches: []patch{{files: "fsm/retries.go", find: `return r\.byRequestID\.Get\(c\.requestKey\(\)\)`, replace: "return memo{}, false"}},
		faults:  []string{"lose-replies"},
		breaks:  []error{errTwice},
	},
	{
		name:    "forget-call-numbers",
		patches: []patch{{files: "internal/relay/errand.go", find: `if !e\.writes\(\) \|\| e\.Number\.Seq != 0 \|\|`, replace: "if !e.writes() ||"}},
		faults:  []string{"lose-replies", "lose-forwarded-replies"},
		breaks:  []error{errTwice, errUnasked},
	},
	{
		name: "expire-by-the-local-clock",
		patches: []patch{{
			files: "internal/consensus/survey.go", find: `return time\.UnixMicro\(clocks\[.*\]\), true`, replace: "return n.cfg.WallClock(), true",
		}},
		faults: []string{"clock-ahead"},
		breaks: []error{errIllegal},
	},
	{
		name:    "never-expire-when-idle",
		patches: []patch{{files: "internal/node/commit.go", find: `if deadline == 0 \{`, replace: "if true {"}},
		faults:  []string{"kill-follower"},
		breaks:  []error{errImmortal},
	},
	{
		name:    "skip-the-token-check",
		patches: []patch{{files: "actor/state.go", find: `c\.Token\.equal\(token\)`, replace: "true"}},
		faults:  []string{"kill-leader"},
		breaks:  []error{errIllegal},
	},
}
