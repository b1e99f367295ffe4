package fsm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func TestOverlapAgreesWithAPlainScan(t *testing.T) {
	const span = 3*windowSeqs + 100
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		var sets, copies []*roaring.Bitmap
		for range 1 + round%3 {
			set, low := roaring.New(), random.Uint32N(span)*random.Uint32N(2)
			for range []int{0, 30, 20_000, 150_000, 150_000}[random.IntN(5)] {
				set.Add(low + random.Uint32N(span-low))
			}
			sets, copies = append(sets, set), append(copies, set.Clone())
		}
		o := overlapOf(slices.Clone(sets)...)
		common := slices.DeleteFunc(sets[0].ToArray(), func(seq uint32) bool { return !o.has(seq) })
		if o.count() != len(common) {
			t.Fatalf("round %d: counted %d of %d", round, o.count(), len(common))
		}
		for _, cursor := range []uint32{0, windowSeqs - 1, windowSeqs, random.Uint32N(span), math.MaxUint32} {
			up := slices.DeleteFunc(slices.Clone(common), func(seq uint32) bool { return seq < cursor })
			down := slices.DeleteFunc(slices.Clone(common), func(seq uint32) bool { return seq > cursor })
			slices.Reverse(down)
			if !slices.Equal(slices.Collect(o.upFrom(cursor)), up) || !slices.Equal(slices.Collect(o.downFrom(cursor)), down) {
				t.Fatalf("round %d: wrong seqs from %d", round, cursor)
			}
		}
		if !slices.EqualFunc(sets, copies, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
			t.Fatalf("round %d: a set was changed", round)
		}
	}
}
