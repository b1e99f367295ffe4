package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"

	"github.com/dibs/dibs"
)

func FuzzTextCannotSteerATerminal(f *testing.F) {
	f.Add("a\x1b]0;title\x07\r\n\u009b2J\u202e\u2066\u2028\x9b\x7f 日本語 👩‍👩‍👧")
	f.Fuzz(func(t *testing.T, text string) {
		const steering = "\x00\x07\x08\x1b\r\n\x7f\u0085\u009b\u061c\u200f\u2028\u202e\u2066"
		for _, shown := range []string{oneLine(text), strings.ReplaceAll(manyLines(text, "|"), "\n|", "")} {
			if strings.ContainsAny(shown, steering) || !utf8.ValidString(shown) {
				t.Fatalf("%q is shown as %q", text, shown)
			}
		}
		if clipped := clip(oneLine(text), 10); uniseg.StringWidth(clipped) > 10 {
			t.Fatalf("%q is wider than 10 columns", clipped)
		}

		var line strings.Builder
		var back string
		text = strings.ToValidUTF8(text, "")
		if err := printJSON(&line, text); err != nil || json.Unmarshal([]byte(line.String()), &back) != nil || back != text {
			t.Fatalf("%q is printed as %q: %v", text, line.String(), err)
		}
		if strings.ContainsAny(strings.TrimSuffix(line.String(), "\n"), steering) {
			t.Fatalf("%q is printed as %q", text, line.String())
		}
	})
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"90", "1h30m", "1ms", "-1s", "k=v=w", `{"n":1}`, `{"n":`, "=", "k=\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var secs secondsValue
		if secs.Set(text) == nil && secs < 0 {
			t.Fatalf("%q gives %d seconds", text, secs)
		}
		var metadata metadataValue
		if metadata.Set(text) == nil {
			if _, err := json.Marshal(dibs.JSON(metadata)); err != nil {
				t.Fatalf("%q gives %q: %v", text, metadata, err)
			}
		}
	})
}

func TestReadText(t *testing.T) {
	if text, err := readText(strings.NewReader("\ufeff\r\none\r\n\r\ntwo\r\n")); text != "one\n\ntwo" || err != nil {
		t.Errorf("read %q, %v", text, err)
	}
	if _, err := readText(strings.NewReader(strings.Repeat("x", 3*dibs.MaxTextBytes))); exitCode(err) != exitUsage {
		t.Errorf("too long a text gives %v", err)
	}
}

func TestShortIDsStayDistinct(t *testing.T) {
	got := shortIDs([]string{"00000000-0002-aaaa", "ffffffff-ffff-ffff", "00000000-0001-aaaa"})
	if diff := cmp.Diff([]string{"00000000-0002", "ffffffff-ffff", "00000000-0001"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59600 * time.Millisecond: "1m", 90 * time.Second: "1m30s", time.Hour + time.Second: "1h", 50 * time.Hour: "2d2h",
	} {
		if got := span(d); got != want {
			t.Errorf("span(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestTreeOfALongRingDrawsEachTaskAndStaysNarrow(t *testing.T) {
	const tasks = 5000
	g := new(graph)
	for i := range tasks {
		g.Tasks = append(g.Tasks, graphTask{ID: fmt.Sprintf("%08d", i), Title: "t"})
		g.Edges = append(g.Edges, dibs.Edge{FromTaskID: fmt.Sprintf("%08d", i), ToTaskID: fmt.Sprintf("%08d", (i+1)%tasks), Type: dibs.EdgeDiscoveredFrom})
	}
	var tree strings.Builder
	if err := g.draw(&tree, "tree"); err != nil {
		t.Fatal(err)
	}
	if edges := strings.Count(tree.String(), "└─"); edges != tasks {
		t.Errorf("drew %d of %d edges", edges, tasks)
	}
	for line := range strings.Lines(tree.String()) {
		if uniseg.StringWidth(line) > 100 {
			t.Fatalf("too wide: %s", line)
		}
	}
}
