package consensus

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	repeatInterval = 30 * time.Second
	maxRemembered  = 256 // distinct messages; Raft has far fewer
	// lostQuorum is the one warning of Raft's that is not routine in an election.
	lostQuorum = "failed to contact quorum of nodes, stepping down"
	// compacted is the error on which Raft, as it should, sends a snapshot.
	compacted = "failed to get log"
)

// raftLogger sends Raft's log to slog. Raft's errors are mostly about a peer
// that is down, many times a second: they become warnings, each shown once in
// repeatInterval. The rest is for debugging.
type raftLogger struct {
	hclog.Logger // discards; serves the methods that Raft does not use
	out          *slog.Logger
	running      context.Context // errors after its end come from our own stopping
	repeats      *repeatFilter
}

func newRaftLogger(running context.Context, out *slog.Logger) raftLogger {
	return raftLogger{Logger: hclog.NewNullLogger(), out: out.With("from", "raft"), running: running, repeats: new(repeatFilter)}
}

func (l raftLogger) Debug(msg string, args ...any) { l.write(slog.LevelDebug, msg, args) }
func (l raftLogger) Info(msg string, args ...any)  { l.write(slog.LevelDebug, msg, args) }

func (l raftLogger) Warn(msg string, args ...any) {
	if msg == lostQuorum {
		l.Error(msg, args...)
	} else {
		l.Debug(msg, args...)
	}
}

func (l raftLogger) Error(msg string, args ...any) {
	if l.running.Err() == nil && msg != compacted && l.repeats.allow(msg) {
		l.write(slog.LevelWarn, msg, args)
	} else {
		l.Debug(msg, args...)
	}
}

func (l raftLogger) With(args ...any) hclog.Logger {
	l.out = l.out.With(asText(args)...)
	return l
}

func (l raftLogger) write(level slog.Level, msg string, args []any) {
	if l.out.Enabled(l.running, level) {
		l.out.Log(l.running, level, msg, asText(args)...)
	}
}

func asText(args []any) []any {
	text := make([]any, len(args))
	for i, arg := range args {
		if format, ok := arg.(hclog.Format); ok && len(format) > 0 {
			text[i] = fmt.Sprintf(fmt.Sprint(format[0]), format[1:]...)
		} else {
			text[i] = fmt.Sprint(arg)
		}
	}
	return text
}

// repeatFilter lets each message through once in repeatInterval.
type repeatFilter struct {
	mu    sync.Mutex
	shown map[string]time.Time
}

func (f *repeatFilter) allow(msg string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.shown[msg]) < repeatInterval {
		return false
	}
	if f.shown == nil || len(f.shown) >= maxRemembered {
		f.shown = make(map[string]time.Time)
	}
	f.shown[msg] = time.Now()
	return true
}
