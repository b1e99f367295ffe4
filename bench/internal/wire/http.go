package wire

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

type httpBackend struct{ *pool }

// HTTP returns a client of POST /v1/{operation}.
func HTTP(to Endpoint) *dibs.Client { return dibs.NewClient(httpBackend{newPool(to, "")}) }

func (b httpBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	reply := call.Op.NewReply()
	err := b.post(ctx, "/b/"+call.Board+"/v1/"+call.Op.Name,
		func(out *bytes.Buffer) error { return writeArguments(out, call) },
		func(status int, body []byte) error {
			if status != http.StatusOK {
				return refusal(status, body)
			}
			return json.Unmarshal(body, reply)
		})
	return reply, err
}

// writeArguments writes the request as a JSON object, with the agent of a write.
func writeArguments(out *bytes.Buffer, call *dibs.Call) error {
	start := out.Len()
	if err := json.MarshalWrite(out, call.Request); err != nil || call.Op.Kind != dibs.KindWrite {
		return err
	}
	out.Truncate(out.Len() - len("}"))
	if out.Len() > start+len("{") {
		out.WriteByte(',')
	}
	out.WriteString(`"agent":`)
	agent, err := jsontext.AppendQuote(out.AvailableBuffer(), call.Agent)
	out.Write(append(agent, '}'))
	return err
}

// refusal decodes the error in body, or else quotes it.
func refusal(status int, body []byte) error {
	refused := new(dibs.Error)
	if json.Unmarshal(body, refused) != nil || refused.Code == "" {
		return fmt.Errorf("unexpected reply with status %d: %.300q", status, body)
	}
	return refused
}
