package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	columnGap       = 2
	maxCellColumns  = 32 // of any cell but a row's last
	minLastColumns  = 20 // on a narrow terminal, wrapping beats showing nothing
	emptyCellFiller = "-"
)

// table lines up text by the columns that it takes on a terminal, which
// text/tabwriter gets wrong for wide characters.
type table struct{ rows [][]string }

func newTable(header ...string) *table { return &table{rows: [][]string{header}} }

// add appends a row of users' text, with as many cells as the header.
func (t *table) add(cells ...string) {
	for i, cell := range cells {
		if cells[i] = oneLine(cell); cell == "" {
			cells[i] = emptyCellFiller
		} else if i < len(cells)-1 {
			cells[i] = clip(cells[i], maxCellColumns)
		}
	}
	t.rows = append(t.rows, cells)
}

// print cuts the last column to fit if w is a terminal.
func (t *table) print(w io.Writer) error {
	last := len(t.rows[0]) - 1
	widths, room := make([]int, last), terminalWidth(w)
	onTerminal := room > 0
	for i := range widths {
		for _, row := range t.rows {
			widths[i] = max(widths[i], uniseg.StringWidth(row[i])+columnGap)
		}
		room -= widths[i]
	}
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		for i, width := range widths {
			fmt.Fprint(out, row[i], strings.Repeat(" ", width-uniseg.StringWidth(row[i])))
		}
		text := row[last]
		if onTerminal {
			text = clip(text, max(room, minLastColumns))
		}
		fmt.Fprintln(out, text)
	}
	return out.Flush()
}
