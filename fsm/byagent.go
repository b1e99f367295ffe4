package fsm

import (
	"cmp"

	"github.com/tidwall/btree"
)

// byAgent has a sorted set of keys for each agent that has any. Its zero value is empty.
type byAgent[K cmp.Ordered] struct{ sets map[string]*btree.Set[K] }

func (x *byAgent[K]) add(agent string, key K) {
	if x.sets == nil {
		x.sets = map[string]*btree.Set[K]{}
	}
	if x.sets[agent] == nil {
		x.sets[agent] = new(btree.Set[K])
	}
	x.sets[agent].Insert(key)
}

func (x *byAgent[K]) remove(agent string, key K) {
	if set := x.sets[agent]; set != nil {
		if set.Delete(key); set.Len() == 0 {
			delete(x.sets, agent)
		}
	}
}

// of returns the agent's set, for reading only.
func (x *byAgent[K]) of(agent string) *btree.Set[K] {
	if set := x.sets[agent]; set != nil {
		return set
	}
	return new(btree.Set[K])
}

func (x *byAgent[K]) count(agent string) int { return x.of(agent).Len() }

// keys returns a copy of the agent's keys, lowest first.
func (x *byAgent[K]) keys(agent string) []K { return x.of(agent).Keys() }
