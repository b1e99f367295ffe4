package acceptance

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dibs/dibs"
)

// HTTP and MCP stand behind a *dibs.Client here, so one scenario can mix all three interfaces.

// plainHTTP keeps no connection, which a restart would leave dead.
var plainHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func overHTTP(url string) *dibs.Client { return dibs.NewClient(httpBackend(url)) }

type httpBackend string

func (url httpBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	arguments, err := argumentsOf(call, call.RequestID)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url)+"/v1/"+call.Op.Name, strings.NewReader(arguments))
	if err != nil {
		return nil, err
	}
	resp, err := plainHTTP.Do(req)
	if err != nil {
		return nil, noAnswer(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, noAnswer(err)
	}
	return decodeReply(call, string(text), resp.StatusCode != http.StatusOK)
}

func (httpBackend) Close() error { return nil }

// overMCP returns a client for one goroutine. Like an agent's host, it connects again after a failure.
func overMCP(tb testing.TB, url string) *dibs.Client {
	client := dibs.NewClient(&mcpBackend{url: url})
	tb.Cleanup(func() { client.Close() })
	return client
}

type mcpBackend struct {
	url     string
	session *sdk.ClientSession
}

func (b *mcpBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	arguments, err := argumentsOf(call, "")
	if err != nil {
		return nil, err
	}
	if b.session == nil {
		if b.session, err = connectMCP(ctx, b.url, plainHTTP); err != nil {
			return nil, noAnswer(err)
		}
	}
	answer, err := callTool(ctx, b.session, call.Op.Name, arguments)
	if err != nil {
		b.Close()
		return nil, noAnswer(err)
	}
	return decodeReply(call, answer.text, answer.isError)
}

func (b *mcpBackend) Close() error {
	if b.session != nil {
		b.session.Close()
		b.session = nil
	}
	return nil
}

func connectMCP(ctx context.Context, url string, client *http.Client) (*sdk.ClientSession, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: client}
	return sdk.NewClient(&sdk.Implementation{Name: "acceptance"}, nil).Connect(ctx, transport, nil)
}

type toolAnswer struct {
	text    string
	isError bool
}

func callTool(ctx context.Context, session *sdk.ClientSession, name, arguments string) (toolAnswer, error) {
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: jsontext.Value(arguments)})
	if err != nil {
		return toolAnswer{}, err
	}
	return toolAnswer{result.Content[0].(*sdk.TextContent).Text, result.IsError}, nil
}

// tools returns a function that calls a tool with its arguments exactly as they are written.
func (s stage) tools(url string, client *http.Client) func(name, arguments string) toolAnswer {
	session := must(connectMCP(s.ctx, url, client))(s)
	s.Cleanup(func() { session.Close() })
	return func(name, arguments string) toolAnswer {
		s.Helper()
		return must(callTool(s.ctx, session, name, arguments))(s)
	}
}

func replyOf[Reply any](tb testing.TB, answer toolAnswer) (reply Reply) {
	tb.Helper()
	if err := json.Unmarshal([]byte(answer.text), &reply); err != nil || answer.isError {
		tb.Fatalf("got %.500s (%v)", answer.text, err)
	}
	return reply
}

func argumentsOf(call *dibs.Call, requestID string) (string, error) {
	own, err := dibs.JSONOf(call.Request)
	if err != nil {
		return "", err
	}
	scope, err := dibs.JSONOf(struct {
		Agent     string `json:"agent,omitzero"`
		RequestID string `json:"request_id,omitzero"`
	}{call.Agent, requestID})
	return string(own.Merge(scope)), err
}

func decodeReply(call *dibs.Call, text string, isError bool) (any, error) {
	if !isError {
		reply := call.Op.NewReply()
		return reply, json.Unmarshal([]byte(text), reply)
	}
	refusal := new(dibs.Error)
	if err := json.Unmarshal([]byte(text), refusal); err != nil {
		return nil, err
	}
	return nil, refusal
}

func noAnswer(cause error) error {
	return &dibs.Error{Code: dibs.ErrOutcomeUnknown, Message: cause.Error(), Cause: cause}
}
