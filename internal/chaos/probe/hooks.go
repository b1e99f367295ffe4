package probe

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// minSyncDelay leaves a moment in which a write is in the cache only.
const minSyncDelay = 500 * time.Microsecond

// Now stands in for time.Now.
func Now() time.Time { return ShiftWall(time.Now(), self().orders.Load().ClockOffset) }

// ShiftWall moves t's wall clock and not its monotonic reading, as setting a
// machine's clock does. Package time has no way to do that.
func ShiftWall(t time.Time, by time.Duration) time.Time {
	type layout struct {
		wall      uint64
		monotonic int64
	}
	shifted := t.Add(by)
	(*layout)(unsafe.Pointer(&shifted)).monotonic = (*layout)(unsafe.Pointer(&t)).monotonic
	return shifted
}

// Sync stands in for fsync and fdatasync, of a file or a directory.
func Sync(f *os.File) error {
	a := self()
	a.step()
	if err := a.refuseIfFull("sync", f); err != nil {
		return err
	}
	persist, err := a.disk.Begin(f)
	if err != nil {
		return err
	}
	time.Sleep(max(minSyncDelay, a.orders.Load().SyncDelay))
	must(persist())
	return nil
}

// Write stands in for f.Write. A full disk takes half of the bytes.
func Write(f *os.File, data []byte) (int, error) {
	if err := self().refuseIfFull("write", f); err != nil {
		written, _ := f.Write(data[:len(data)/2])
		return written, err
	}
	return f.Write(data)
}

func (a *agent) refuseIfFull(op string, f *os.File) error {
	if !a.orders.Load().DiskFull {
		return nil
	}
	a.trace(TraceDiskFull)
	return &os.PathError{Op: op, Path: f.Name(), Err: syscall.ENOSPC}
}

// Rename stands in for os.Rename.
func Rename(from, to string) error {
	self().step()
	return os.Rename(from, to)
}

// Remove stands in for os.Remove.
func Remove(path string) error {
	self().step()
	return os.Remove(path)
}

// RemoveAll stands in for os.RemoveAll.
func RemoveAll(path string) error {
	self().step()
	return os.RemoveAll(path)
}

// Enter marks the start of a phase, and returns the function that marks its end.
func Enter(phase Phase) (leave func()) {
	a := self()
	a.readOrders() // the phase may not come again
	a.mu.Lock()
	defer a.mu.Unlock()
	if order := a.orders.Load().Crash; order.Phase == phase && os.Remove(order.Ticket) == nil {
		a.doomed, a.stepsLeft = true, order.Step
		return a.crash
	}
	return func() { a.trace(string(phase)) }
}

// step comes before each disk operation.
func (a *agent) step() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stepsLeft--; a.doomed && a.stepsLeft < 0 {
		a.crash()
	}
}

func (a *agent) crash() {
	a.trace(TraceCrash)
	process, err := os.FindProcess(os.Getpid())
	must(err)
	must(process.Kill())
	select {}
}
