package fsm

import (
	"testing"

	"github.com/dibs/dibs"
)

func TestLocksAreListedInPages(t *testing.T) {
	d := newDriver(t)
	const total = dibs.MaxPageRows + 1
	for i := range total {
		must[dibs.LockReply](d, "a", &dibs.LockRequest{Paths: []string{"src/" + keyed(i), "src/twin/" + keyed(i)}})
	}
	for _, path := range []string{"", "src"} {
		first := must[dibs.LocksReply](d, "", &dibs.ListLocksRequest{Path: path})
		last := must[dibs.LocksReply](d, "", &dibs.ListLocksRequest{Path: path, After: first.NextAfter, Limit: 1})
		if len(first.Locks) != dibs.MaxPageRows || len(last.Locks) != 1 || last.Locks[0].Paths[0] != "src/"+keyed(total-1) || last.NextAfter != 0 {
			t.Errorf("on %q the first page has %d locks, and the last is %+v", path, len(first.Locks), last)
		}
	}
}
