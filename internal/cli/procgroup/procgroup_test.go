//go:build unix

package procgroup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "guard" {
		Guard(os.Stdin)
		return
	}
	goleak.VerifyTestMain(m)
}

// stopScript ends a script's context once it has printed a line, and returns
// what it printed after that. Reading to the end proves that the group is gone.
func stopScript(t *testing.T, script string, grace time.Duration) string {
	runner, err := New("guard")
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rest := make(chan []byte)
	go func() {
		output := bufio.NewReader(r)
		_, _ = output.ReadString('\n')
		cancel()
		text, _ := io.ReadAll(output)
		rest <- text
	}()

	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = w
	if err := runner.Run(ctx, cmd, grace); !errors.Is(err, ErrStopped) {
		t.Errorf("Run returned %v", err)
	}
	w.Close()
	return string(<-rest)
}

func TestAGrandchildGetsItsGraceThoughItsParentIsGone(t *testing.T) {
	const script = `(trap 'sleep 0.2; echo tidied; exit' TERM; echo ready; while :; do sleep 0.05; done) & wait`
	if got := stopScript(t, script, 20*time.Second); got != "tidied\n" {
		t.Errorf("it printed %q", got)
	}
}

func TestWhatIgnoresTheRequestIsKilled(t *testing.T) {
	const script = `trap '' TERM; (echo ready; sleep 30; echo survived) & wait`
	if got := stopScript(t, script, 50*time.Millisecond); got != "" {
		t.Errorf("it printed %q", got)
	}
}
