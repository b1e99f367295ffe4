package mcpkit

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// message is as much of a JSON-RPC message as the direct path needs.
type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  mcp.MCPMethod  `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		RequestID jsontext.Value `json:"requestId"` // of a cancel notice
		Meta      struct {
			Version      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// Repeated names and bad UTF-8 in the arguments are the tool's to refuse, in its own words.
var syntaxOnly = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parse gives an empty message for text that it cannot read; the library says why.
func parse(text []byte) *message {
	m := new(message)
	if json.Unmarshal(text, m, syntaxOnly) != nil {
		return new(message)
	}
	return m
}

func withoutByteOrderMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

func (m *message) isRequest() bool {
	return m.Method != "" && (m.ID.Kind() == '"' || m.ID.Kind() == '0')
}

func (m *message) isModern() bool { return m.Params.Meta.Version == mcp.ProtocolVersion20260728 }

// isDirect reports whether m is a tool call that the library would not refuse.
func (m *message) isDirect() bool {
	if m.JSONRPC != mcp.JSONRPC_VERSION || m.Method != mcp.MethodToolsCall || !m.isRequest() {
		return false
	}
	if m.isModern() {
		return m.Params.Meta.Capabilities.Kind() == '{'
	}
	return m.Params.Meta.Version == ""
}

func modernTail(info mcp.Implementation) []byte {
	meta, _ := json.Marshal(map[string]mcp.Implementation{mcp.MetaKeyServerInfo: info}, syntaxOnly) // only text
	return append([]byte(`,"resultType":"`+mcp.ResultTypeComplete+`","_meta":`), meta...)
}

// encodeResult is the response to the direct call m, on one line.
func (s *server) encodeResult(m *message, result Result) []byte {
	const frameBytes = 128
	out := make([]byte, 0, frameBytes+len(result.Text)*5/4+len(result.Structured)+len(s.modernTail))
	out = append(append(out, `{"jsonrpc":"2.0","id":`...), m.ID...)
	out = append(out, `,"result":{"content":[`...)
	if result.Text != "" {
		out, _ = jsontext.AppendQuote(append(out, `{"type":"text","text":`...), result.Text) // mends bad UTF-8
		out = append(out, '}')
	}
	out = append(out, ']')
	if len(result.Structured) > 0 {
		out = append(append(out, `,"structuredContent":`...), result.Structured...)
	}
	out = strconv.AppendBool(append(out, `,"isError":`...), result.IsError)
	if m.isModern() {
		out = append(out, s.modernTail...)
	}
	return append(out, "}}"...)
}

// encodeError is a JSON-RPC error. An empty id is null.
func encodeError(id jsontext.Value, code int, text string) []byte {
	type detail struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	out, _ := json.Marshal(struct { // id was read as valid JSON
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   detail         `json:"error"`
	}{mcp.JSONRPC_VERSION, id, detail{code, text}}, syntaxOnly)
	return out
}
