package dibs

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Region is a file or folder or, with an Anchor, one symbol in a file. Only
// calls under [Anchors] tell the regions of a file apart: to all others a
// region is its whole Path.
type Region struct {
	Path   string `json:"path"`
	Anchor string `json:"anchor,omitzero"` // names joined by "::", outermost first
}

const anchorSeparator = "::"

// String spells the region as [ParseRegions] reads it.
func (r Region) String() string {
	if r.Anchor == "" {
		return r.Path
	}
	return r.Path + "#" + r.Anchor
}

// Covers reports whether all of other lies in r. Anchors ignore ASCII case.
func (r Region) Covers(other Region) bool {
	if r.Anchor == "" {
		return r.Path == other.Path || isBelow(other.Path, r.Path)
	}
	n := len(r.Anchor)
	return r.Path == other.Path && n <= len(other.Anchor) && EqualFoldASCII(r.Anchor, other.Anchor[:n]) &&
		(n == len(other.Anchor) || strings.HasPrefix(other.Anchor[n:], anchorSeparator))
}

// Overlaps reports whether two agents could collide in the regions.
func (r Region) Overlaps(other Region) bool {
	return r.Covers(other) || other.Covers(r) || isBelow(r.Path, other.Path) || isBelow(other.Path, r.Path)
}

func isBelow(path, folder string) bool {
	return len(path) > len(folder) && path[len(folder)] == '/' && strings.HasPrefix(path, folder)
}

// EqualFoldASCII is strings.EqualFold for the letters A to Z alone, so that no
// Unicode table decides what replicas must agree on.
func EqualFoldASCII(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if lower := a[i] | 0x20; a[i] != b[i] && (lower != b[i]|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return true
}

// ParseRegions is [CleanPaths] for paths that may end in an anchor, such as
// "store.go#(*Store).Open", which becomes "store.go#Store::Open".
func ParseRegions(texts []string) ([]Region, *Error) {
	if err := checkPathSizes(texts); err != nil {
		return nil, err
	}
	var regions []Region
	for _, text := range texts {
		region, err := parseRegion(text)
		if err == nil {
			err = checkPathSizes([]string{region.String()})
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(regions, region) {
			regions = append(regions, region)
		}
	}
	return regions, nil
}

func parseRegion(text string) (Region, *Error) {
	path, symbol, anchored := strings.Cut(strings.ReplaceAll(text, `\`, "/"), "#")
	if anchored && strings.HasSuffix(strings.TrimSpace(path), "/") {
		return Region{}, Invalid("paths", "has %q, which puts an anchor on a folder", text)
	}
	// Dropping a segment can bare a space, and a caller must be able to send back what it was told.
	for settled := false; !settled; {
		cleaned, err := CleanPaths([]string{path})
		if err != nil {
			return Region{}, err
		}
		path, settled = cleaned[0], cleaned[0] == path
	}
	if !anchored {
		return Region{Path: path}, nil
	}
	anchor, ok := parseAnchor(symbol)
	if !ok {
		return Region{}, Invalid("paths", "has %q; after # give names with no spaces, such as Type::method or Type.method", text)
	}
	return Region{Path: path, Anchor: anchor}, nil
}

var toSlashes = strings.NewReplacer(anchorSeparator, "/", ".", "/")

func parseAnchor(symbol string) (anchor string, ok bool) {
	var bare strings.Builder
	depth := 0 // of type parameters
	for _, r := range strings.TrimSpace(symbol) {
		switch {
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0 && !strings.ContainsRune("(*)", r):
			bare.WriteRune(r)
		}
	}
	names := strings.Split(toSlashes.Replace(bare.String()), "/")
	unfit := func(name string) bool {
		return name == "" || strings.Trim(name, ":") != name || strings.ContainsFunc(name, unicode.IsSpace)
	}
	return strings.Join(names, anchorSeparator), depth == 0 && utf8.ValidString(symbol) && !slices.ContainsFunc(names, unfit)
}

// PathsOf returns the files and folders that regions lie in, without repeats.
func PathsOf(regions []Region) (paths []string) {
	for _, region := range regions {
		if !slices.Contains(paths, region.Path) {
			paths = append(paths, region.Path)
		}
	}
	return paths
}

// SpellRegions returns each region as text.
func SpellRegions(regions []Region) (texts []string) {
	for _, region := range regions {
		texts = append(texts, region.String())
	}
	return texts
}

// ReadRegions reads paths with [ParseRegions] if they may have anchors, and else with [CleanPaths].
func ReadRegions(texts []string, anchors bool) ([]Region, *Error) {
	if anchors {
		return ParseRegions(texts)
	}
	paths, err := CleanPaths(texts)
	return WholeRegions(paths), err
}

// WholeRegions returns a region for all of each clean path.
func WholeRegions(paths []string) (regions []Region) {
	for _, path := range paths {
		regions = append(regions, Region{Path: path})
	}
	return regions
}
