package auth_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/auth"
)

const (
	first  = "first-0123456789abcdef"
	second = "second#0123456789abcdef"
	clean  = "# who may call\nops admin " + first + "\nci write " + second + " web,api # builds; tests\n"
)

func bearer(value string) http.Header { return http.Header{"Authorization": {value}} }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string]*auth.Grant{
		first:  {Name: "ops", Access: dibs.AccessAdmin},
		second: {Name: "ci", Access: dibs.AccessWrite, Boards: []string{"web", "api"}},
	}
	for _, text := range []string{
		clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \n\n"),
		strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, " ", "\t"), strings.TrimSpace(clean),
		"ops admin " + first + "; ci write " + second + " web,api;",
	} {
		tokens, err := auth.Parse(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		for token, grant := range want {
			if got, _ := tokens.Authenticate(bearer("bearer " + token)); !cmp.Equal(got, grant) {
				t.Errorf("%q gave %+v, not %+v", text, got, grant)
			}
		}
	}
}

func TestBadFilesAreNamedWithoutTheirSecrets(t *testing.T) {
	for text, says := range map[string]string{
		"# nothing\n":                           "no token",
		"\r\n" + first:                          "line 2: has 1 words",
		"ops " + first + " admin":               "second word",
		first + " admin short":                  "third word",
		"a/b admin " + first:                    "first word",
		"ops admin " + first + " *":             "fourth word",
		"ops admin " + first + " a,":            "fourth word",
		"ops admin " + first + " a, b":          "5 words",
		first + " admin " + first:               "not secret",
		"a read " + first + "\nb read " + first: "line 2: the token is listed twice",
	} {
		if _, err := auth.Parse(text); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), first) {
			t.Errorf("%q gave %v; want %q", text, err, says)
		}
	}
}

func TestAuthenticateRefuses(t *testing.T) {
	tokens, _ := auth.Parse(clean)
	for _, value := range []string{"", "Bearer", "Bearer ", first, "Basic " + first, "Bearer " + first[1:], "Bearer " + first + "x"} {
		if grant, err := tokens.Authenticate(bearer(value)); grant != nil || err.Code != dibs.ErrUnauthorized {
			t.Errorf("%q gave %v, %v", value, grant, err)
		}
	}
}

// recorder notes the credential of each call that gets through.
type recorder struct{ credentials []string }

func (r *recorder) Close() error { return nil }

func (r *recorder) Call(_ context.Context, call *dibs.Call) (any, error) {
	r.credentials = append(r.credentials, call.Credential)
	return &dibs.BoardsReply{Boards: []dibs.Stats{{Board: "api"}, {Board: "web"}}}, nil
}

func TestGuard(t *testing.T) {
	web := []string{"web"}
	for _, c := range []struct {
		access    dibs.Access
		boards    []string
		op, board string
		allowed   bool
	}{
		{dibs.AccessRead, nil, "task_get", "api", true},
		{dibs.AccessRead, nil, "task_pull", "api", false},
		{dibs.AccessWrite, nil, "task_pull", "api", true},
		{dibs.AccessWrite, nil, "board_import", "api", false},
		{dibs.AccessWrite, nil, "cluster_transfer", "api", false},
		{dibs.AccessAdmin, nil, "cluster_remove", "api", true},
		{dibs.AccessAdmin, web, "board_delete", "web", true},
		{dibs.AccessAdmin, web, "event_list", "api", false},
		{dibs.AccessAdmin, web, "task_get", "WEB", false},
		{dibs.AccessAdmin, web, "cluster_remove", "web", false},
		{dibs.AccessRead, web, "cluster_status", "api", true},
	} {
		var backend recorder
		op := dibs.OpByName(c.op)
		call := &dibs.Call{Scope: dibs.Scope{Board: c.board, Credential: "forged"}, Op: op, Request: op.NewRequest()}
		_, err := (&auth.Grant{Name: "ci", Access: c.access, Boards: c.boards}).Guard(&backend).Call(t.Context(), call)
		if c.allowed && (err != nil || !slices.Equal(backend.credentials, []string{"ci"})) ||
			!c.allowed && (!errors.Is(err, dibs.ErrForbidden) || backend.credentials != nil) {
			t.Errorf("%+v gave %v and passed on %q", c, err, backend.credentials)
		}
	}
}

func TestLimitedTokenListsOnlyItsBoards(t *testing.T) {
	grant := &auth.Grant{Access: dibs.AccessRead, Boards: []string{"web"}}
	reply, err := dibs.NewClient(grant.Guard(new(recorder))).Do(t.Context(), new(dibs.ListBoardsRequest))
	if err != nil || !slices.Equal(reply.(*dibs.BoardsReply).Boards, []dibs.Stats{{Board: "web"}}) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

// FuzzParse checks that no file lets a short word in, or leaks a token in its error.
func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("a read " + first + ";;b " + first + " #\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := auth.Parse(text)
		if err != nil {
			if strings.Contains(err.Error(), "0123456789") {
				t.Fatalf("the error repeats the file: %v", err)
			}
			return
		}
		for _, word := range append(strings.Fields(text), "") {
			grant, _ := tokens.Authenticate(bearer("Bearer " + word))
			if grant != nil && (len(word) < auth.MinSecretBytes || grant.Access < dibs.AccessRead || grant.Access > dibs.AccessAdmin) {
				t.Fatalf("%q gave %+v", word, grant)
			}
		}
	})
}
