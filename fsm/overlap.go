package fsm

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// overlap stands for the seqs that are in all of one or more sets. It is worked
// out only as far as it is read, so a page costs little on a board of any size.
// It never changes the sets.
type overlap []*roaring.Bitmap

// windowSeqs is the span of one of roaring's containers.
const windowSeqs = 1 << 16

// overlapOf puts the smallest set first, so that costs follow the narrowest filter.
func overlapOf(sets ...*roaring.Bitmap) overlap {
	slices.SortFunc(sets, func(a, b *roaring.Bitmap) int { return cmp.Compare(a.GetCardinality(), b.GetCardinality()) })
	return sets
}

func (o overlap) and(set *roaring.Bitmap) overlap { return overlapOf(append(slices.Clone(o), set)...) }

func (o overlap) has(seq uint32) bool {
	return !slices.ContainsFunc(o, func(set *roaring.Bitmap) bool { return !set.Contains(seq) })
}

// all may return one of the sets itself, so its result is only for reading.
func (o overlap) all() *roaring.Bitmap {
	result := o[0]
	for _, set := range o[1:] {
		result = roaring.And(result, set)
	}
	return result
}

func (o overlap) count() int {
	last := len(o) - 1
	if last == 0 {
		return int(o[0].GetCardinality())
	}
	return int(o[:last].all().AndCardinality(o[last]))
}

// between returns the part from first to last, inclusive.
func (o overlap) between(first, last uint32) *roaring.Bitmap {
	window := roaring.New()
	window.AddRange(uint64(first), uint64(last)+1)
	for _, set := range o {
		window.And(set)
	}
	return window
}

// upFrom yields the seqs from first on.
func (o overlap) upFrom(first uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		narrowest := o[0].Iterator()
		for narrowest.AdvanceIfNeeded(first); narrowest.HasNext(); {
			next := narrowest.PeekNext()
			last := next | (windowSeqs - 1)
			for seq := range roaring.Values(o.between(next, last)) {
				if !yield(seq) {
					return
				}
			}
			narrowest.AdvanceIfNeeded(last + 1) // no seq is near the end of its type
		}
	}
}

// downFrom yields the seqs from last back.
func (o overlap) downFrom(last uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		if o[0].IsEmpty() {
			return
		}
		for top, lowest := min(last, o[0].Maximum()), o[0].Minimum(); top >= lowest && top != math.MaxUint32; {
			first := top &^ (windowSeqs - 1)
			for seq := range roaring.Backward(o.between(first, top)) {
				if !yield(seq) {
					return
				}
			}
			top = first - 1
		}
	}
}
