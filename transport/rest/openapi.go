package rest

import (
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/args"
	"github.com/dibs/dibs/internal/auth"
	"github.com/dibs/dibs/internal/version"
	"github.com/dibs/dibs/transport/httpkit"
)

const schemaRefPrefix = "#/components/schemas/"

// OpenAPI serves the OpenAPI 3.1 document of this front end.
func OpenAPI() http.Handler {
	text := sync.OnceValues(func() ([]byte, error) {
		return json.Marshal(newDocument(), json.Deterministic(true), jsontext.WithIndent(" "))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !httpkit.Allow(w, r, http.MethodGet) {
			return
		}
		if text, err := text(); err != nil {
			httpkit.WriteError(w, err)
		} else {
			httpkit.WriteEncoded(w, http.StatusOK, text)
		}
	})
}

type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	Servers    []serverURL           `json:"servers"`
	Security   []map[string][]string `json:"security"`
	Paths      map[string]pathItem   `json:"paths"`
	Components struct {
		Schemas         map[string]*args.Schema   `json:"schemas"`
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
	} `json:"components"`
}

type serverURL struct {
	URL       string              `json:"url"`
	Variables map[string]variable `json:"variables,omitempty"`
}

type variable struct {
	Default string `json:"default"`
}

type securityScheme struct {
	Type   string `json:"type"`
	Scheme string `json:"scheme"`
}

type pathItem struct {
	Get  *operation `json:"get,omitzero"`
	Post *operation `json:"post,omitzero"`
}

type operation struct {
	OperationID string             `json:"operationId"`
	Summary     string             `json:"summary"`
	Description string             `json:"description"`
	Parameters  []parameter        `json:"parameters,omitempty"`
	RequestBody *payload           `json:"requestBody,omitzero"`
	Responses   map[string]payload `json:"responses"`
}

type parameter struct {
	Name        string       `json:"name"`
	In          string       `json:"in"`
	Description string       `json:"description"`
	Schema      *args.Schema `json:"schema"`
}

// payload is a request body or a response.
type payload struct {
	Description string           `json:"description,omitzero"`
	Required    bool             `json:"required,omitzero"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *args.Schema `json:"schema"`
}

func payloadOf(description, mediaType string, schema *args.Schema) payload {
	return payload{Description: description, Content: map[string]media{mediaType: {schema}}}
}

func newDocument() *document {
	d := &document{
		OpenAPI:  "3.1.0",
		Servers:  []serverURL{{URL: "/"}, {URL: "/b/{board}", Variables: map[string]variable{"board": {dibs.DefaultBoard}}}},
		Security: []map[string][]string{{"bearer": {}}, {}},
		Paths:    map[string]pathItem{},
	}
	d.Info.Title, d.Info.Version = "dibs", version.String()
	d.Info.Description = "A replicated task board that agents and workers share."
	d.Components.SecuritySchemes = map[string]securityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
	d.Components.Schemas = map[string]*args.Schema{}

	refusal := payloadOf("A refusal.", "application/json", d.output(new(dibs.Error)))
	sent := d.Components.Schemas["Error"] // its MarshalJSON adds the status
	sent.Properties = slices.Insert(sent.Properties, 0, args.Property{Name: "status", Schema: &args.Schema{Type: "string", Enum: []string{"error"}}})
	sent.Required = append(sent.Required, "status")
	describe := func(id, summary, needs string, reply payload) *operation {
		return &operation{OperationID: id, Summary: summary, Description: needs, Responses: map[string]payload{"200": reply, "default": refusal}}
	}

	for _, op := range dibs.Ops {
		post := describe(op.Name, op.Summary, needs(op.Access, op.AllBoards), payloadOf("The reply.", "application/json", d.output(op.NewReply())))
		arguments := argumentsOf(op)
		post.RequestBody = new(payloadOf("", "application/json", arguments))
		post.RequestBody.Required = len(arguments.Required) > 0
		d.Paths[Prefix+op.Name] = pathItem{Post: post}
	}

	d.output(new(dibs.Event))
	events := describe("events", "Follow the board's events.", needs(dibs.AccessRead, false),
		payloadOf("Server-sent events, each with an Event as its data.", "text/event-stream", &args.Schema{Type: "string"}))
	events.Parameters = []parameter{
		{"after", "query", "The last seq seen; 0 for the board's beginning. Default: the present.", &args.Schema{Type: "integer", Format: "int64"}},
		{"Last-Event-ID", "header", "Overrides after.", &args.Schema{Type: "string"}},
	}
	d.Paths[Prefix+"events"] = pathItem{Get: events}
	d.Paths[Prefix+"status"] = pathItem{Get: describe("status", "Describe the node and its cluster.", needs(dibs.AccessRead, false),
		payloadOf("The node's view.", "application/json", d.output(new(dibs.NodeStatus))))}
	d.Paths[BackupPath] = pathItem{Get: describe("backup", "Download a backup of every board.", needs(dibs.AccessAdmin, true),
		payloadOf("What dibs restore reads.", "application/octet-stream", &args.Schema{Type: "string", Format: "binary"}))}
	return d
}

func (d *document) output(target any) *args.Schema {
	return args.OutputSchema(target, d.Components.Schemas, schemaRefPrefix)
}

func needs(access dibs.Access, allBoards bool) string {
	text := "Needs " + auth.AccessName(access) + " access"
	if allBoards {
		text += " to all boards"
	}
	return text + "."
}

// argumentsOf adds the part of the envelope that has an effect on op.
func argumentsOf(op *dibs.Op) *args.Schema {
	useful := map[dibs.Kind][]string{dibs.KindWrite: {"agent", "request_id"}, dibs.KindRead: {"stale"}}[op.Kind]
	schema := args.InputSchema(op.NewRequest())
	for _, p := range args.InputSchema(new(args.Envelope)).Properties {
		if slices.Contains(useful, p.Name) {
			schema.Properties = append(schema.Properties, p)
		}
	}
	return schema
}
