package dibs

import (
	"slices"
	"testing"
)

func TestParseRegions(t *testing.T) {
	for text, want := range map[string]string{
		`./a\b//c.go`:           "a/b/c.go",
		"f.rs#A::b.c/d":         "f.rs#A::b::c::d",
		" f.go # (*S).Run ":     "f.go#S::Run",
		"f#Map<K, Vec<V>>::get": "f#Map::get",
		"f.js#C.#private":       "f.js#C::#private",
		"f#":                    "",
		"#X":                    "",
		"f#A..b":                "",
		"f#A::":                 "",
		"f#A:::b":               "",
		"f#(s *S).Run":          "",
		"f#A<T":                 "",
		"dir/#X":                "",
		"../f#X":                "",
		"f#\xff":                "",
	} {
		regions, err := ParseRegions([]string{text})
		if got := SpellRegions(regions); (err != nil) != (want == "") || err == nil && got[0] != want {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRegionsOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b             string
		covers, overlaps bool
	}{
		{"d", "d/f#A", true, true},
		{"f", "f#A", true, true},
		{"f#a", "f#A::b", true, true},
		{"f#A::b", "f#A", false, true},
		{"f#A", "f", false, true},
		{"f#A", "f#Ab", false, false},
		{"f#A::b", "f#A::c", false, false},
		{"f#é", "f#É", false, false},
		{"f#A", "F#A", false, false},
		{"src", "src2", false, false},
	} {
		r, err := ParseRegions([]string{c.a, c.b})
		if err != nil || r[0].Covers(r[1]) != c.covers || r[0].Overlaps(r[1]) != c.overlaps || r[1].Overlaps(r[0]) != c.overlaps {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// FuzzParseRegions checks that a caller can send back what it was told, and
// that native callers see a region on a path that they can name.
func FuzzParseRegions(f *testing.F) {
	for _, seed := range []string{"a/b.go#(*S).Run", "./ a/ /#X<Y<Z>>::w", `a\b#c:.:d`, "./C:#x", "f#a:(:b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		regions, err := ParseRegions([]string{text})
		if err != nil {
			return
		}
		if again, err := ParseRegions(SpellRegions(regions)); err != nil || !slices.Equal(again, regions) {
			t.Fatalf("%q gives %+v, which gives %+v, %v", text, regions, again, err)
		}
		paths, err := CleanPaths(PathsOf(regions))
		if err != nil || !WholeRegions(paths)[0].Covers(regions[0]) {
			t.Fatalf("%q gives %+v, outside %q, %v", text, regions, paths, err)
		}
	})
}
