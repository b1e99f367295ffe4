package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/dibs/dibs"
)

type cliBackend struct{ binary, addr string }

// CLI returns a client that runs the dibs executable for each call.
func CLI(binary, addr string) *dibs.Client { return dibs.NewClient(cliBackend{binary, addr}) }

func (b cliBackend) Call(ctx context.Context, call *dibs.Call) (any, error) {
	args := commandLine(call.Request)
	if args == nil {
		return nil, errors.ErrUnsupported
	}
	cmd := exec.CommandContext(ctx, b.binary, append(args, "--json", "--addr", b.addr, "--board", call.Board, "--agent", call.Agent)...)
	cmd.Env = []string{} // the user's DIBS_ settings are for another cluster
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("dibs %s: %w: %.300q", args[0], err, complaint.Bytes())
	}
	reply := call.Op.NewReply()
	return reply, json.Unmarshal(output, reply)
}

func (cliBackend) Close() error { return nil }

func commandLine(req dibs.Request) []string {
	tags := func(tags []string) string { return "--tag=" + strings.Join(tags, ",") }
	metadata := func(object dibs.JSON) string { return "--meta=" + cmp.Or(string(object), "{}") }
	switch r := req.(type) {
	case *dibs.CreateRequest:
		return []string{"add", r.Title, "--description", r.Description, tags(r.Tags), metadata(r.Metadata)}
	case *dibs.UpdateRequest:
		return []string{"edit", r.TaskID, "--title", r.Title, "--description", r.Description, metadata(r.Metadata)}
	case *dibs.GetRequest:
		return []string{"show", r.TaskID}
	case *dibs.ListRequest:
		return []string{"ls", tags(r.Tags), "--limit", strconv.Itoa(r.Limit)}
	case *dibs.PullRequest:
		return []string{"pull", tags(r.Tags)}
	case *dibs.ClaimRequest:
		return []string{"claim", r.TaskID}
	case *dibs.RenewRequest:
		return []string{"renew", r.TaskID, "--claim-token", r.Token}
	case *dibs.ReleaseRequest:
		return []string{"release", r.TaskID, "--claim-token", r.Token}
	case *dibs.CompleteRequest:
		return []string{"done", r.TaskID, "--claim-token", r.Token, "--outcome", r.Outcome}
	case *dibs.CancelRequest:
		return []string{"cancel", r.TaskID, "--reason", r.Reason}
	case *dibs.ReopenRequest:
		return []string{"reopen", r.TaskID}
	case *dibs.PostFindingRequest:
		return []string{"note", r.TaskID, r.Summary}
	}
	return nil
}
