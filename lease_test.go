package dibs_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestHoldStopsWorkBeforeALeaseThatUntilCutsShort(t *testing.T) {
	inBubble(t, func(b *workBench) {
		b.add("brief")
		sent := time.Now()
		got, err := b.board.Claim(b.Context(), dibs.ClaimRequest{TaskID: "brief", TTLSecs: dibs.Seconds(workTTL)})
		b.ok(got, err)
		lease := b.board.ClaimLease(got.TaskID, got.Claim, workTTL, sent)
		lease.Until = sent.Add(workTTL * 2 / 3)
		if err := lease.Hold(b.Context(), func(ctx context.Context) { <-ctx.Done() }); !errors.Is(err, dibs.ErrLeaseAtRisk) {
			b.Fatalf("cause %v", err)
		}
		b.expect("brief", dibs.StateClaimed, 0)
	})
}
