package server

import "testing"

func TestGCPercent(t *testing.T) {
	for liveBytes, want := range map[uint64]int{0: 1600, 32 << 20: 400, 100 << 20: 100, 1 << 30: 100} {
		if got := gcPercent(liveBytes); got != want {
			t.Errorf("%d bytes gave %d%%, not %d%%", liveBytes, got, want)
		}
	}
}
