//go:build unix

package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/localcluster"
	"github.com/dibs/dibs/internal/testcluster"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// setUp builds dibs, starts nodes or configures another program. The test has a node of its own.
	setUp       = regexp.MustCompile(`(?m)^(make|go|claude|(bin/)?dibs (serve|bench))\b.*$`)
	defaultAddr = regexp.MustCompile(`(127\.0\.0\.1|localhost):7400`)
)

// TestTheDocsRunAsWritten runs the shell blocks of each page in order, against a new node.
func TestTheDocsRunAsWritten(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	dir := t.TempDir()
	binary, err := localcluster.Build(t.Context(), filepath.Join(dir, "bin"))
	if err != nil {
		t.Fatal(err)
	}
	for page, want := range map[string]string{
		"README.md":      ": Test the parser\n",
		"docs/cli.md":    "[completed] Test the parser\nmy fence is ",
		"docs/http.md":   "event: task.claimed\n",
		"docs/import.md": "Imported the dibs file.\n",
		"docs/lithos.md": `"structuredContent":{"agents":0,`,
		"docs/model.md":  `"more":0`,
	} {
		t.Run(page, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("..", page))
			if err != nil {
				t.Fatal(err)
			}
			var script strings.Builder
			for _, block := range shellBlock.FindAllSubmatch(text, -1) {
				script.Write(setUp.ReplaceAll(block[1], nil))
			}
			addr := testcluster.Start(t, 1).Nodes[0].Addr
			cmd := exec.CommandContext(t.Context(), "sh", "-ec", defaultAddr.ReplaceAllString(script.String(), addr))
			cmd.Dir, cmd.Stderr = dir, t.Output()
			cmd.Env = []string{"DIBS_ADDR=" + addr, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
			if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), want) || strings.Contains(string(out), `"status":"error"`) {
				t.Errorf("%v; it should print %q and no refusal, and printed:\n%s", err, want, out)
			}
		})
	}
}
