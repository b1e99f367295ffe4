package raftlog

import (
	"slices"
	"sort"
)

// extent knows which entries the log holds and how large they are.
type extent struct {
	firstPosition uint64  // of the first entry, or of the next one if there is none
	firstIndex    uint64  // 0 when empty
	starts        []int64 // where each entry starts, counting all bytes ever added
	end           int64   // where the next entry will start
}

func (e *extent) empty() bool { return len(e.starts) == 0 }

func (e *extent) lastIndex() uint64 {
	if e.empty() {
		return 0
	}
	return e.firstIndex + uint64(len(e.starts)) - 1
}

func (e *extent) holds(index uint64) bool {
	return !e.empty() && e.firstIndex <= index && index <= e.lastIndex()
}

func (e *extent) position(index uint64) uint64 { return e.firstPosition + (index - e.firstIndex) }

func (e *extent) nextPosition() uint64 { return e.firstPosition + uint64(len(e.starts)) }

func (e *extent) bytes() int64 {
	if e.empty() {
		return 0
	}
	return e.end - e.starts[0]
}

func (e *extent) add(index uint64, bytes int64) {
	if e.empty() {
		e.firstIndex = index
	}
	e.starts = append(e.starts, e.end)
	e.end += bytes
}

// dropThrough forgets a held index and all before it.
func (e *extent) dropThrough(index uint64) {
	count := index - e.firstIndex + 1
	e.starts = slices.Clone(e.starts[count:]) // lets the dropped part be freed
	e.firstPosition += count
	e.firstIndex += count
	if e.empty() {
		e.firstIndex = 0
	}
}

// dropFrom forgets a held index, which is not the first, and all after it.
func (e *extent) dropFrom(index uint64) {
	kept := index - e.firstIndex
	e.starts, e.end = e.starts[:kept], e.starts[kept]
}

func (e *extent) indexKeeping(bytes int64) uint64 {
	if e.empty() {
		return 0
	}
	dropped := sort.Search(len(e.starts)-1, func(i int) bool { return e.end-e.starts[i] <= bytes })
	return e.firstIndex + uint64(dropped)
}
