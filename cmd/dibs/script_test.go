//go:build unix

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dibs/dibs/internal/localcluster"
)

// patience bounds each wait of a script, generously, for a loaded machine.
const patience = time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"dibs": main}) }

// TestScripts runs testdata/*.txtar against real nodes. Besides testscript's
// own commands, a script has:
//
//	cluster SIZE [FLAG...]   start nodes; set DIBS_ADDR, and ADDR_n1, DATA_n1 and so on
//	node ID ACTION           kill, stop, start, wipe, pause or resume one, or wait until it is ready
//	exits CODE PROG [ARG...] run a program that must end with this code
//	soon PROG [ARG...]       run a program until it succeeds
//	capture NAME REGEXP      set a variable to the first group in the last output
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			addrs, err := localcluster.FreeAddrs(1)
			if err != nil {
				return err
			}
			env.Setenv("DIBS_ADDR", addrs[0]) // never a node that happens to run at the default
			env.Setenv("FREE_ADDR", addrs[0])
			env.Setenv("DIBS_AGENT", "ana")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[nodesKey{}] = map[string]*localcluster.Node{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"cluster": startCluster, "node": driveNode, "exits": exits, "soon": soon, "capture": capture,
		},
	})
}

type nodesKey struct{}

func nodes(ts *testscript.TestScript) map[string]*localcluster.Node {
	return ts.Value(nodesKey{}).(map[string]*localcluster.Node)
}

func startCluster(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.Atoi(args[0])
	ts.Check(err)
	binary, err := exec.LookPath("dibs") // testscript.Main put this program first in PATH
	ts.Check(err)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cluster, err := localcluster.Start(ctx, localcluster.Options{
		Binary: binary, Size: size, Flags: args[1:], Token: ts.Getenv("DIBS_TOKEN"), Env: []string{"GORACE=atexit_sleep_ms=0"},
	})
	ts.Check(err)
	ts.Defer(func() { cluster.Close() })
	ts.Setenv("DIBS_ADDR", strings.Join(cluster.Addrs(), ","))
	for _, node := range cluster.Nodes() {
		nodes(ts)[node.ID] = node
		ts.Setenv("ADDR_"+node.ID, node.Addr)
		ts.Setenv("DATA_"+node.ID, node.DataDir)
	}
}

func driveNode(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	switch node := nodes(ts)[args[0]]; args[1] {
	case "kill":
		node.Kill()
	case "stop":
		ts.Check(node.Terminate(ctx))
	case "start":
		ts.Check(node.Start())
	case "ready":
		ts.Check(node.WaitReady(ctx))
	case "wipe":
		ts.Check(os.RemoveAll(node.DataDir))
	case "pause":
		ts.Check(node.Pause())
	case "resume":
		ts.Check(node.Resume())
	default:
		ts.Fatalf("unknown action %q", args[1])
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func soon(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	ts.Check(localcluster.Poll(ctx, func() error { return ts.Exec(args[0], args[1:]...) }))
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("the output has no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}
