package rest

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
)

var update = flag.Bool("update", false, "rewrite docs/api.md")

const referencePath = "../../docs/api.md"

const referenceHead = `# Operations

<!-- Generated from the table in ops.go by: go test ./transport/rest -run TestReferenceIsCurrent -update -->

Each operation is ~POST /v1/NAME~ with a JSON object as its body, and a method of the Go client.
[http.md](http.md) covers routes, errors, retries and events; a running node serves this page's
content at ~/openapi.json~.

Every write also takes ~agent~ and ~request_id~, and every read ~stale~. A task is named by its id,
its key, or an id prefix of six characters or more. Arguments in **bold** are required. In a reply,
a field marked ~?~ is left out when empty.

| Operation | Access | MCP tool | |
|---|---|---|---|
`

func TestReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePath)
	if diff := cmp.Diff(want, strings.ReplaceAll(string(got), "\r\n", "\n")); err != nil || diff != "" {
		t.Errorf("docs/api.md is out of date (%v); run go test ./transport/rest -run TestReferenceIsCurrent -update\n%s", err, diff)
	}
}

// reference writes ~ for a backquote until the end.
func reference() string {
	var page strings.Builder
	d := newDocument()
	page.WriteString(referenceHead)
	for _, op := range dibs.Ops {
		access := strings.NewReplacer("Needs ", "", " access", "", ".", "").Replace(needs(op.Access, op.AllBoards))
		fmt.Fprintf(&page, "| [~%s~](#%[1]s) | %s | %s | %s |\n", op.Name, access, map[bool]string{true: "yes"}[op.Tool], op.Summary)
	}
	for _, op := range dibs.Ops {
		fmt.Fprintf(&page, "\n## %s\n\n%s Gives %s.\n", op.Name, op.Summary, typeName(d.output(op.NewReply())))
		if arguments := args.InputSchema(op.NewRequest()); len(arguments.Properties) > 0 {
			page.WriteString("\n| Argument | Type | |\n|---|---|---|\n")
			writeArguments(&page, "", arguments)
		}
	}
	page.WriteString("\n## Replies and records\n")
	for _, name := range slices.Sorted(maps.Keys(d.Components.Schemas)) {
		var fields []string
		record := d.Components.Schemas[name]
		for _, p := range record.Properties {
			optional := map[bool]string{false: "?"}[slices.Contains(record.Required, p.Name)]
			fields = append(fields, fmt.Sprintf("~%s%s~ %s", p.Name, optional, typeName(p.Schema)))
		}
		fmt.Fprintf(&page, "\n### %s\n\n%s\n", name, strings.Join(fields, "; "))
	}
	return strings.ReplaceAll(page.String(), "~", "`")
}

func writeArguments(page *strings.Builder, prefix string, object *args.Schema) {
	for _, p := range object.Properties {
		name := "~" + prefix + p.Name + "~"
		if slices.Contains(object.Required, p.Name) {
			name = "**" + name + "**"
		}
		fmt.Fprintf(page, "| %s | %s | %s |\n", name, typeName(p.Schema), p.Schema.Description)
		if items := p.Schema.Items; items != nil && prefix == "" {
			writeArguments(page, p.Name+"[].", items)
		}
	}
}

func typeName(s *args.Schema) string {
	switch {
	case s.Ref != "":
		name := strings.TrimPrefix(s.Ref, schemaRefPrefix)
		return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
	case s.AnyOf != nil:
		return typeName(s.AnyOf[0]) + " or null"
	case s.Items != nil:
		return "list of " + typeName(s.Items)
	case s.Enum != nil:
		return "~" + strings.Join(s.Enum, "~, ~") + "~"
	case s.Format == "date-time":
		return "time"
	}
	return s.Type
}
