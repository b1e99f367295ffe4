package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

const mcpHeaders = "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-11-25\r\n"

// tools calls tools over streamable HTTP. The servers are stateless, so there
// is no session to open.
type tools struct {
	*pool
	lastID atomic.Int64
}

func newTools(to Endpoint) *tools { return &tools{pool: newPool(to, mcpHeaders)} }

type toolResponse struct {
	ID     int64 `json:"id"`
	Result struct {
		IsError    bool `json:"isError"`
		Structured any  `json:"structuredContent"` // set to a pointer beforehand
	} `json:"result"`
	Error jsontext.Value `json:"error"`
}

// inText wraps the reply of a tool that has no structuredContent, and JSON in its one text block.
type inText struct{ reply any }

func (t inText) decode(body []byte) error {
	var response struct {
		Result struct {
			Content [1]struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	if err := json.Unmarshal(body, &response); err != nil {
		return err
	}
	return json.Unmarshal([]byte(response.Result.Content[0].Text), t.reply)
}

// call decodes the tool's structuredContent into reply, unless that is [inText].
func (t *tools) call(ctx context.Context, path, name string, arguments func(*bytes.Buffer) error, reply any) error {
	id := t.lastID.Add(1)
	write := func(out *bytes.Buffer) error {
		out.WriteString(`{"jsonrpc":"2.0","id":`)
		out.Write(strconv.AppendInt(out.AvailableBuffer(), id, 10))
		out.WriteString(`,"method":"tools/call","params":{"name":"` + name + `","arguments":`)
		err := arguments(out)
		out.WriteString("}}")
		return err
	}
	return t.post(ctx, path, write, func(status int, body []byte) error {
		var response toolResponse
		response.Result.Structured = reply
		err := json.Unmarshal(body, &response)
		switch {
		case status == http.StatusOK && response.Result.IsError:
			return toolRefusal(body)
		case status != http.StatusOK || response.Error != nil:
			return refusal(status, body)
		case err != nil:
			return fmt.Errorf("reply of %s: %w", name, err)
		case response.ID != id:
			return fmt.Errorf("request %d of %s got the reply to request %d", id, name, response.ID)
		}
		if text, ok := reply.(inText); ok {
			return text.decode(body)
		}
		return nil
	})
}

// callDialect calls a tool of the dialect on a board, with args as they marshal.
func (t *tools) callDialect(ctx context.Context, dialect, board, name string, args, reply any) error {
	write := func(out *bytes.Buffer) error { return json.MarshalWrite(out, args) }
	return t.call(ctx, "/b/"+board+"/"+dialect+"/mcp", name, write, reply)
}

func toolRefusal(body []byte) error {
	var response toolResponse
	refused := new(dibs.Error)
	response.Result.Structured = refused
	if json.Unmarshal(body, &response) != nil || refused.Code == "" {
		return fmt.Errorf("tool error: %.300q", body)
	}
	return refused
}

type mcpBackend struct{ *tools }

// MCP returns a client of the native tools.
func MCP(to Endpoint) *dibs.Client { return dibs.NewClient(mcpBackend{newTools(to)}) }

func (b mcpBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	if !call.Op.Tool {
		return nil, errors.ErrUnsupported
	}
	reply := call.Op.NewReply()
	arguments := func(out *bytes.Buffer) error { return writeArguments(out, call) }
	return reply, b.call(ctx, "/b/"+call.Board+"/mcp", call.Op.Name, arguments, reply)
}
