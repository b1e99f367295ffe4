package importer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dibs/dibs"
)

var samples = map[Format]string{FormatBeads: "testdata/beads.jsonl", FormatPlan: "testdata/plan.json", FormatExport: "testdata/export-1.jsonl"}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for format, path := range samples {
		clean, text := ok(readPath(t, path, format))(t), string(ok(os.ReadFile(path))(t))
		for how, variant := range map[string]string{
			"CRLF and a mark": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"blank lines":     "\n" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\n \n")),
			"gzip":            zipped("\ufeff" + text),
			"UTF-16":          ok(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t),
		} {
			got := ok(readPath(t, saved(t, variant), ""))(t)
			same(t, path+" with "+how, []any{got.format, got.tasks, got.edges, got.agents}, []any{format, clean.tasks, clean.edges, clean.agents})
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	const row, header, task = `{"id":"a","title":"t"}` + "\n\n", `{"dibs_export":1}` + "\n", `{"task":{"key":"k"}}` + "\n"
	const plan = "{\"tasks\": [\n{\"ref\":\"a\",\"title\":\"t\"},\n"
	for text, want := range map[string]string{
		" \n":               "the file is empty",
		zipped(row)[:20]:    "cannot be read",
		zipped(sqliteMagic): "this is a database",
		"[" + row:           "line 1: a JSON list begins here",
		strings.ReplaceAll(row+row, "\n\n", "\r"):  "line 1: the lines end in a bare CR",
		"{\n\"title\": \"t\"\n}":                   "line 1: the object does not end on this line",
		row + "<<<<<<< HEAD":                       `line 3: "<<<<<<< HEAD" is not a JSON object`,
		row + `{"id":"b","title":"t"`:              "line 3: the object does not end on this line",
		row + "{\"title\":\"caf\xe9\"}":            "line 3: this is not valid JSON: invalid UTF-8",
		row + `{"id":"b"}`:                         "line 3: a beads row needs a title",
		row + `{"title":"t","priority":"high"}`:    `line 3: the field "priority" is not valid`,
		row + `{"title":"t","priority":5}`:         `line 3: the field "priority" is not valid`,
		row + `{"title":"t","labels":"x"}`:         `line 3: the field "labels" may not be a JSON string`,
		row + `{"title":"t","closed_at":"1/2/26"}`: `line 3: the field "closed_at" is not valid`,
		row + `{"title":"t","dependencies":[{}]}`:  "line 3: one of its dependencies",
		row + `{"title":"t","id":" "}`:             "line 3: key is only white space",

		`{"tasks":[]}`:                                         "line 1: a plan needs",
		plan + `{"ref":"b"}]}`:                                 "line 3: in tasks[1], title is required",
		plan + `{"ref":"b","title":" "}]}`:                     "line 3: title is required",
		plan + `{"ref":"a","key":"k","title":"t"}]}`:           `line 3: the ref "a" is used twice`,
		plan + `{"ref":"b","key":"a","title":"t"}]}`:           `line 3: "a" names the task of line 2 too`,
		plan + `{"ref":"b","title":"t","deps":["a"]}]}`:        "line 3: in tasks[1], deps is not an argument",
		plan + `{"ref":"b","title":"t"},` + "\n]}":             "line 3: this is not valid JSON",
		plan + `{"ref":"b","title":"t"}],` + "\n\"colour\":1}": `line 4: the field "colour" is not known`,
		plan + `{"ref":`:                                       "line 3: this is not valid JSON",

		task:                                  "line 1: an export begins",
		`{"dibs_export":2,"new":1}`:           "line 1: the export has format 2",
		header + task:                         "line 2: the export stops here",
		header + task + task:                  `line 3: "k" names the task of line 2 too`,
		header + `{"task":{"key":"k","x":1}}`: `line 2: the field "task/x"`,
		header + `{"task":{"id":"7"}}`:        "line 2: id must be a UUID",
		header + "{}":                         "line 2: a line of an export must have",
		header + `{"end":{}}` + "\n" + header: "line 3: there is more after the end",
	} {
		if _, err := readPath(t, saved(t, text), ""); !errors.Is(err, dibs.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

// fuzzFormat checks that a file is either refused as invalid or imported whole, and once.
func fuzzFormat(f *testing.F, format Format) {
	f.Add(ok(os.ReadFile(samples[format]))(f))
	f.Fuzz(func(t *testing.T, text []byte) {
		formatOf(text)
		source, err := readText(text, format)
		if err != nil && !errors.Is(err, dibs.ErrInvalidInput) {
			t.Fatal(err)
		} else if err != nil || len(source.outside) > 0 {
			return
		}
		b := newBoard(t)
		same(t, "tasks added", ok(source.Import(t.Context(), b.Client, Options{}))(t).Tasks.Added, len(source.tasks))
		before := b.export()
		ok(source.Import(t.Context(), b.Client, Options{}))(t)
		same(t, "the board after a second run", b.export(), before)
	})
}

func FuzzBeads(f *testing.F)  { fuzzFormat(f, FormatBeads) }
func FuzzPlan(f *testing.F)   { fuzzFormat(f, FormatPlan) }
func FuzzExport(f *testing.F) { fuzzFormat(f, FormatExport) }
