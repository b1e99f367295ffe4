package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/rivo/uniseg"
)

// steersTerminal reports whether r could move the cursor, begin an escape
// sequence or reorder the text around it.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// oneLine makes users' text safe to print within a line.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return ' '
		case steersTerminal(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// manyLines is like oneLine but keeps line breaks. It indents every line but
// the first, so that none can pass for the command's own output.
func manyLines(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = oneLine(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n"+indent)
}

// clip cuts text to at most width columns, between characters.
func clip(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end, used := 0, 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		if used += chars.Width(); used >= width {
			break
		}
		_, end = chars.Positions()
	}
	return text[:end] + "…"
}

// printJSON writes v on one line. It escapes the characters that JSON allows
// in a string but a terminal would act on.
func printJSON(w io.Writer, v any) error {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return err
	}
	var line bytes.Buffer
	for _, r := range string(text) {
		if steersTerminal(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	line.WriteByte('\n')
	_, err = line.WriteTo(w)
	return err
}

// plural spells a count with its noun: "1 task", "2 tasks".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
