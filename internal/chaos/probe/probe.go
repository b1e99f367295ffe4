// Package probe is the fault suite's agent inside a node. The suite's own build
// routes the node's clock and disk calls through it; the shipped binary does
// not link it.
//
// The suite and the probe share one directory:
//
//	orders.json  what the probe is to do, written by the suite
//	trace        a line for each order that took effect, written by the probe
//	synced/      what a power cut would leave of the data directory
//
// The probe stands in for the disk's cache: a sync reaches synced/ and not the
// real disk, and nothing else changes synced/.
package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// The variables that tell a node's probe where it is.
const (
	DirVariable  = "CHAOS_PROBE_DIR"
	DataVariable = "CHAOS_DATA_DIR"
)

const (
	ordersFile = "orders.json"
	traceFile  = "trace"
	syncedDir  = "synced"

	ordersPoll = 25 * time.Millisecond
)

// Orders say how a node is to misbehave. The zero value is a healthy machine.
type Orders struct {
	ClockOffset time.Duration // of the wall clock alone
	SyncDelay   time.Duration
	DiskFull    bool
	Crash       Crash
}

// Crash makes a node die in a phase: before the disk operation numbered Step,
// counted from zero, or at the phase's end if it has fewer.
type Crash struct {
	Phase Phase
	Step  int
	// Ticket is a file that the node must be the first to delete. So one order
	// to several nodes, or to one that restarts, makes one crash.
	Ticket string
}

var nanoseconds = jsonv1.FormatDurationAsNano(true)

// Phase is a stretch of work in which a node can be ordered to crash.
type Phase string

// The phases.
const (
	Install    Phase = "install"    // of the leader's snapshot
	Compaction Phase = "compaction" // a snapshot, and the trimming of the log
	Joining    Phase = "joining"    // a new node enters a cluster

	// The leader's three steps in replacing a member.
	Removal   Phase = "removal"
	Addition  Phase = "addition"
	Promotion Phase = "promotion"
)

// Lines of the trace.
const (
	TraceClock    = "clock moved"
	TraceDiskFull = "disk full"
	TraceCrash    = "crash"
)

// Dir is the directory that the suite shares with one node's probe.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Give replaces the orders. A running node reads them soon, and a starting one at once.
func (d Dir) Give(orders Orders) error {
	data, err := json.Marshal(orders, nanoseconds)
	if err != nil {
		return err
	}
	return replaceFile(d.path(ordersFile), data)
}

// Count returns how often the trace has the line.
func (d Dir) Count(line string) int {
	trace, _ := os.ReadFile(d.path(traceFile)) // absent until it has a line
	return len(slices.DeleteFunc(strings.Split(string(trace), "\n"), func(l string) bool { return l != line }))
}

func replaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// agent is the probe of this process.
type agent struct {
	dir    Dir
	orders atomic.Pointer[Orders]
	disk   *Recorder

	mu        sync.Mutex
	doomed    bool // it is in the phase in which it is to crash
	stepsLeft int
}

var self = sync.OnceValue(func() *agent {
	a := &agent{dir: Dir(os.Getenv(DirVariable))}
	if a.dir == "" {
		must(errors.New("this binary is for the fault suite, which sets " + DirVariable))
	}
	var err error
	a.disk, err = a.dir.Record(os.Getenv(DataVariable))
	must(err)
	a.orders.Store(new(Orders))
	a.readOrders()
	go func() { // for as long as the process lives
		for range time.Tick(ordersPoll) {
			a.readOrders()
		}
	}()
	return a
})

func (a *agent) readOrders() {
	a.mu.Lock()
	defer a.mu.Unlock()
	data, err := os.ReadFile(a.dir.path(ordersFile))
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	orders := new(Orders)
	must(errors.Join(err, json.Unmarshal(data, orders, nanoseconds)))
	if a.orders.Swap(orders).ClockOffset != orders.ClockOffset {
		a.trace(TraceClock)
	}
}

func (a *agent) trace(line string) {
	file, err := os.OpenFile(a.dir.path(traceFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)
	_, err = fmt.Fprintln(file, line)
	must(errors.Join(err, file.Close()))
}

// must keeps a failure of the probe from passing for one of the node's disk.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("fault probe: %w", err))
	}
}
