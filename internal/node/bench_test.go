package node

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// benchCalls spreads b.N calls over callers, each with a task of its own. A
// step makes two calls. The nodes are on disk and in this process.
func benchCalls(b *testing.B, step func(ctx context.Context, client *dibs.Client, id string) error) {
	three := func(b *testing.B) *cluster {
		return startCluster(b, 3, onDisk(b), func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	}
	for _, route := range []struct {
		name   string
		client func(*testing.B) *dibs.Client
	}{
		{"embedded", func(b *testing.B) *dibs.Client {
			var cfg Config
			cfg.Dir = b.TempDir()
			_, client := openLone(b, cfg)
			return client
		}},
		{"stream", func(b *testing.B) *dibs.Client { return three(b).dial() }},
		{"forwarded", func(b *testing.B) *dibs.Client { return three(b).follower().client }},
	} {
		for _, callers := range []int{1, 256} {
			b.Run(fmt.Sprintf("%s/%d", route.name, callers), func(b *testing.B) {
				client, ids := route.client(b), make([]string, callers)
				for i := range ids {
					ids[i] = create(b, client, "bench")
				}
				var made atomic.Int64
				var running sync.WaitGroup
				b.ReportAllocs()
				b.ResetTimer()
				for _, id := range ids {
					running.Go(func() {
						for made.Add(2) <= int64(b.N) {
							if err := step(b.Context(), client, id); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				running.Wait()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
			})
		}
	}
}

func BenchmarkClaimRelease(b *testing.B) {
	benchCalls(b, func(ctx context.Context, client *dibs.Client, id string) error {
		claim, err := client.Claim(ctx, dibs.ClaimRequest{TaskID: id})
		if err == nil {
			_, err = client.Release(ctx, dibs.ReleaseRequest{TaskID: id, Token: claim.Claim.Token})
		}
		return err
	})
}

func BenchmarkGet(b *testing.B) {
	benchCalls(b, func(ctx context.Context, client *dibs.Client, id string) error {
		_, err := client.Get(ctx, dibs.GetRequest{TaskID: id})
		if err == nil {
			_, err = client.Get(ctx, dibs.GetRequest{TaskID: id})
		}
		return err
	})
}
