package importer

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/dibs/dibs"
)

func openReadOnly(path string) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	return sql.Open("sqlite", uri.String())
}

// table has a row for each of a table's, read by the names of the columns.
type table struct {
	present []string // none if the file has no such table
	rows    []tableRow
}

// tableRow gives NULL for a column that the file lacks. What cannot be read as
// its type is reported, and is empty.
type tableRow struct {
	place   string
	columns []string
	values  []sql.NullString
	lost    *losses
}

// readTable reads the named columns, the first of which identifies a row.
func (s *Source) readTable(ctx context.Context, tx *sql.Tx, name string, columns ...string) (t table, err error) {
	found, err := selectText(ctx, tx, 1, "SELECT name FROM pragma_table_info('"+name+"')")
	if err != nil || len(found) == 0 {
		return t, err
	}
	for _, column := range found {
		if t.present = append(t.present, column[0].String); !slices.Contains(columns, column[0].String) {
			s.lost.add("columns that are not known", "%s.%s", name, column[0].String)
		}
	}
	// The cast keeps the driver from reading stamps in its own way.
	terms := make([]string, len(columns))
	for i, column := range columns {
		if terms[i] = "NULL"; slices.Contains(t.present, column) {
			terms[i] = fmt.Sprintf("CAST(%q AS TEXT)", column)
		}
	}
	rows, err := selectText(ctx, tx, len(columns), "SELECT "+strings.Join(terms, ", ")+" FROM "+name+" ORDER BY rowid")
	for _, values := range rows {
		t.rows = append(t.rows, tableRow{fmt.Sprintf("%s row %.80q", name, values[0].String), columns, values, &s.lost})
	}
	return t, err
}

func selectText(ctx context.Context, tx *sql.Tx, width int, query string) (all [][]sql.NullString, err error) {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		values, targets := make([]sql.NullString, width), make([]any, width)
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	return all, rows.Err()
}

func (r tableRow) optional(column string) *string {
	if value := &r.values[slices.Index(r.columns, column)]; value.Valid {
		return &value.String
	}
	return nil
}

func (r tableRow) text(column string) string { return r.values[slices.Index(r.columns, column)].String }

// blank gives flag if the column holds empty text, rather than NULL.
func (r tableRow) blank(column string, flag dibs.Blanks) dibs.Blanks {
	if text := r.optional(column); text != nil && *text == "" {
		return flag
	}
	return 0
}

func (r tableRow) unreadable(column string) {
	r.lost.add("values that cannot be read, taken as empty", "%s: %s is %.60q", r.place, column, r.text(column))
}

func (r tableRow) time(column string) dibs.Time {
	t, err := dibs.ParseTime(r.text(column))
	if err != nil {
		r.unreadable(column)
	}
	return t
}

func (r tableRow) object(column string) (object dibs.JSON) {
	if text := r.text(column); text != "" && (json.Unmarshal([]byte(text), &object) != nil || object != "" && object[0] != '{') {
		r.unreadable(column)
		return ""
	}
	if object != "" {
		object, _ = dibs.JSONOf(object) // undoes the \u escapes that Python writes for all but ASCII
	}
	return object
}

func (r tableRow) list(column string) (items []string) {
	if text := r.text(column); text != "" && json.Unmarshal([]byte(text), &items) != nil {
		r.unreadable(column)
		return nil
	}
	return items
}
