// Package examples_test runs each example against a real node.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/server"
	"github.com/dibs/dibs/internal/testcluster"
)

func TestExamples(t *testing.T) {
	const token = "example-0123456789abcdef"
	tokens, err := auth.Parse("example write " + token)
	if err != nil {
		t.Fatal(err)
	}
	cluster := testcluster.Start(t, 1, func(c *server.Config) { c.Tokens = tokens })
	cluster.Dial.Token = token
	client := cluster.Client()

	for _, example := range []struct {
		dir      string
		command  []string
		programs []string
		packages bool // from npm
	}{
		{"curl", []string{"sh", "worker.sh"}, []string{"sh", "curl", "jq"}, false},
		{"python", []string{"python3", "worker.py"}, []string{"python3"}, false},
		{"typescript", []string{"node", "--import", "tsx", "worker.ts"}, []string{"node"}, true},
	} {
		t.Run(example.dir, func(t *testing.T) {
			for _, program := range example.programs {
				if _, err := exec.LookPath(program); err != nil {
					t.Skipf("%s is not installed", program)
				}
			}
			if _, err := os.Stat(filepath.Join(example.dir, "node_modules")); example.packages && err != nil {
				t.Skipf("its packages are not installed; run npm ci in examples/%s", example.dir)
			}
			cmd := exec.CommandContext(t.Context(), example.command[0], example.command[1:]...)
			cmd.Dir = example.dir
			cmd.Env = append(os.Environ(), "DIBS_URL="+cluster.URL()+"/b/"+example.dir, "DIBS_TOKEN="+token)
			cmd.Stderr = t.Output()
			if out, err := cmd.Output(); err != nil || string(out) != "Say hello: completed\n" {
				t.Errorf("it printed %q, %v", out, err)
			}
			if list, err := client.Board(example.dir).List(t.Context(), dibs.ListRequest{State: dibs.StateCompleted}); err != nil || list.Total != 1 {
				t.Errorf("the board has %+v, %v", list, err)
			}
		})
	}
}
