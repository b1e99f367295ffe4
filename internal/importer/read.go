package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs/dibs"
)

// Format is a kind of file.
type Format string

// The formats that [Read] takes.
const (
	FormatLithos Format = "lithos"
	FormatBeads  Format = "beads"
	FormatPlan   Format = "plan"
	FormatExport Format = "dibs"
)

// MaxTextBytes bounds a text file, unpacked, since all of it is checked in memory.
const MaxTextBytes = 2<<30 - 1

const (
	sqliteMagic = "SQLite format 3\x00"
	gzipMagic   = "\x1f\x8b"
)

var textReaders = map[Format]func(*Source, []byte) error{
	FormatBeads: (*Source).readBeads, FormatPlan: (*Source).readPlan, FormatExport: (*Source).readExport,
}

// Read parses and checks all of file. An empty format is told by the content.
// A Lithos database must be a regular file; the other formats may be gzipped.
func Read(ctx context.Context, file *os.File, format Format) (*Source, error) {
	if format != "" && format != FormatLithos && textReaders[format] == nil {
		return nil, dibs.Invalid("format", "is %.40q; it must be lithos, beads, plan or dibs", format)
	}
	in := bufio.NewReader(file)
	head, _ := in.Peek(len(sqliteMagic)) // a failure comes again with the next read
	if format == FormatLithos || format == "" && string(head) == sqliteMagic {
		if info, err := os.Stat(file.Name()); err != nil || !info.Mode().IsRegular() {
			return nil, dibs.Errorf(dibs.ErrInvalidInput, "a database cannot be piped in; give its path")
		}
		return readLithos(ctx, file.Name())
	}
	text, err := unpack(in, bytes.HasPrefix(head, []byte(gzipMagic)))
	if err != nil {
		return nil, dibs.Errorf(dibs.ErrInvalidInput, "the file cannot be read: %v", err)
	}
	return readText(text, format)
}

func unpack(in io.Reader, zipped bool) (text []byte, err error) {
	if zipped {
		if in, err = gzip.NewReader(in); err != nil {
			return nil, err
		}
	}
	text, err = io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), MaxTextBytes))
	if len(text) == MaxTextBytes {
		return nil, errors.New("it holds 2 GiB of text or more, which is past the limit")
	}
	return text, err
}

func readText(text []byte, format Format) (*Source, error) {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, dibs.Errorf(dibs.ErrInvalidInput, "the file is empty")
	case bytes.HasPrefix(text, []byte(sqliteMagic)):
		return nil, dibs.Errorf(dibs.ErrInvalidInput, "this is a database; unpack it if need be, and read it as the format lithos")
	case format == "":
		format = formatOf(text)
	}
	s := newSource(format)
	if err := textReaders[format](s, text); err != nil {
		return nil, err
	}
	return s, nil
}

// formatOf goes by the first telling key of the first object. A beads row has
// no mark of its own, so it is what remains.
func formatOf(text []byte) Format {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return FormatBeads
	}
	for dec.PeekKind() == '"' {
		switch key, _ := dec.ReadToken(); key.String() {
		case "dibs_export", "task":
			return FormatExport
		case "tasks":
			return FormatPlan
		case "id", "title":
			return FormatBeads
		}
		if dec.SkipValue() != nil {
			break
		}
	}
	return FormatBeads
}

// lines yields each line that is not blank, with its place.
func lines(text []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		number := 0
		for row := range bytes.Lines(text) {
			number++
			if row = bytes.TrimSpace(row); len(row) > 0 && !yield(line(number), row) {
				return
			}
		}
	}
}

func decodeLine(place string, row []byte, v any, options ...json.Options) error {
	switch err := json.Unmarshal(row, v, options...); {
	case row[0] == '[':
		return faultAt(place, "a JSON list begins here, but the file must have one object on each line; jq -c '.[]' converts it")
	case row[0] != '{':
		return faultAt(place, "%.40q is not a JSON object; the file must have one on each line", row)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return faultAt(place, "the object does not end on this line, so the file was cut short or indented; jq -c . undoes indenting")
	case err != nil && bytes.Contains(row, []byte("}\r{")):
		return faultAt(place, "the lines end in a bare CR; save the file with LF or CRLF")
	case err != nil:
		return faultAt(place, "%s", explain(err))
	}
	return nil
}

// explain words an error of the JSON library without the names of Go types.
func explain(err error) string {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		field := fmt.Sprintf("the field %.80q", string(wrong.JSONPointer)[min(1, len(wrong.JSONPointer)):])
		if errors.Is(wrong.Err, json.ErrUnknownName) {
			return field + " is not known in this format"
		} else if wrong.Err != nil {
			return fmt.Sprintf("%s is not valid: %v", field, wrong.Err)
		}
		return fmt.Sprintf("%s may not be a JSON %v", field, kindName(wrong.JSONKind))
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = broken.Err
	}
	return fmt.Sprintf("this is not valid JSON: %v", err)
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "object"
	case '[':
		return "list"
	default:
		return kind.String()
	}
}
