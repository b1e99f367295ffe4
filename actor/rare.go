package actor

import (
	"slices"

	"github.com/dibs/dibs"
)

// Rare has the fields that few records use, so that the others pay one word
// for them all. Nothing changes it.
type Rare struct {
	Parked     *dibs.Parking `msgpack:"pk"` // by hand
	ActiveForm string        `msgpack:"af"`
	Regions    []dibs.Region `msgpack:"rg"` // the record's Paths, if one has an anchor
}

// Extra returns the record's rare fields.
func (r *Record) Extra() Rare {
	if r.Rare == nil {
		return Rare{}
	}
	return *r.Rare
}

// IsParked reports whether the task was parked by hand.
func (r *Record) IsParked() bool { return r.Rare != nil && r.Rare.Parked != nil }

// Park sets or, with nil, erases the parking of a record that is not yet published.
func (r *Record) Park(parking *dibs.Parking) { r.changeRare(func(x *Rare) { x.Parked = parking }) }

func (r *Record) setActiveForm(text string) { r.changeRare(func(x *Rare) { x.ActiveForm = text }) }

func (r *Record) changeRare(change func(*Rare)) {
	next := r.Extra()
	if change(&next); next.Parked == nil && next.ActiveForm == "" && next.Regions == nil {
		r.Rare = nil
	} else {
		r.Rare = &next
	}
}

// setPaths takes paths that have passed their checks.
func (r *Record) setPaths(paths []string, anchors bool) {
	var regions []dibs.Region
	if anchors {
		regions, _ = dibs.ParseRegions(paths)
		r.Paths = dibs.PathsOf(regions)
	} else {
		r.Paths, _ = dibs.CleanPaths(paths)
	}
	if !slices.ContainsFunc(regions, func(region dibs.Region) bool { return region.Anchor != "" }) {
		regions = nil
	}
	if regions != nil || r.Rare != nil {
		r.changeRare(func(x *Rare) { x.Regions = regions })
	}
}

// Regions returns the record's paths with their anchors, for reading only.
func (r *Record) Regions() []dibs.Region {
	if regions := r.Extra().Regions; regions != nil {
		return regions
	}
	return dibs.WholeRegions(r.Paths)
}
