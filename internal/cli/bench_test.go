package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/dibs/dibs/bench"
)

func TestBenchRefusesBadFlagsBeforeItStarts(t *testing.T) {
	for line, want := range map[string]string{
		"--clients 1,1025":                       "--clients must be from 1 to 1024, not 1025",
		"--clients 0":                            "--clients must be from 1 to 1024, not 0",
		"--duration 0s":                          "--duration must be above zero",
		"--workload fast":                        `"fast" is not one of distinct, hot,`,
		"--interface cli":                        `"cli" is not one of embedded,`,
		"--workload pull --interface lithos":     "no pull",
		"--workload failover --addr 127.0.0.1:0": "cluster of its own",
		"--board mine":                           "its own board",
		"scale --tasks 10000,10":                 "1000 tasks or more",
		"polls --tasks 10":                       "1000 or more",
		"survey --calls 0":                       "--calls",
	} {
		cmd := benchCommand()
		cmd.SetArgs(append(strings.Fields(line), "--dir", t.TempDir()+"/absent"))
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		if err := cmd.Execute(); err == nil || exitCode(err) != exitUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("bench %s: got %v", line, err)
		}
	}
}

func TestBenchTableKeepsFiguresUnderTheirHeadings(t *testing.T) {
	timing := func(op string, through bench.Interface, ms bench.Millis) bench.Timing {
		return bench.Timing{Operation: op, Input: "small", Interface: through, Latency: bench.Latency{P50: ms}}
	}
	var got strings.Builder
	err := surveyTable([]bench.Timing{timing("task_get", bench.HTTP, 0.25), timing("task_get", bench.CLI, 12), timing("task_plan", bench.HTTP, 130)}).print(&got)
	const want = `MEDIAN MS  INPUT   http   cli
task_get   small  0.250  12.0
task_plan  small    130     -
`
	if err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, got.String())
	}
}
