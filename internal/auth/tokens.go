package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// MinSecretBytes is the shortest token or cluster secret, so that none can be guessed.
const MinSecretBytes = 16

// Tokens is the set of tokens that a node accepts. A nil *Tokens stands for a
// node without authentication, where everyone is an admin.
type Tokens struct {
	// Looking a token up by its digest takes a time that says nothing of how
	// much of it was right.
	grants map[[sha256.Size]byte]*Grant
}

var everything = &Grant{Access: dibs.AccessAdmin}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads entries of the form NAME ACCESS TOKEN [BOARD,BOARD...], parted by
// line ends or semicolons. A word that begins with # starts a comment.
func Parse(text string) (*Tokens, error) {
	tokens := &Tokens{grants: map[[sha256.Size]byte]*Grant{}}
	for i, line := range strings.Split(lineEnds.Replace(strings.TrimPrefix(text, "\uFEFF")), "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		for entry := range strings.SplitSeq(strings.Join(words, " "), ";") {
			if err := tokens.add(strings.Fields(entry)); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	if len(tokens.grants) == 0 {
		return nil, errors.New("no token is listed; write one on each line, as NAME ACCESS TOKEN [BOARD,BOARD...]")
	}
	return tokens, nil
}

func (t *Tokens) add(words []string) error {
	if len(words) == 0 {
		return nil
	}
	if len(words) != 3 && len(words) != 4 {
		return fmt.Errorf("has %d words; write NAME ACCESS TOKEN [BOARD,BOARD...], with no spaces between boards", len(words))
	}
	name, access, token := words[0], slices.Index(accessNames, words[1]), words[2]
	if dibs.CheckBoard(name) != nil {
		return fmt.Errorf("the first word, the name, must be at most %d letters, digits, '-', '_' or '.'", dibs.MaxBoardBytes)
	}
	if access < 0 {
		return errors.New("the second word must be read, write or admin")
	}
	if err := CheckSecret(token); err != nil {
		return fmt.Errorf("the third word, the token, %w", err)
	}
	grant := &Grant{Name: name, Access: dibs.Access(access)}
	if len(words) == 4 {
		grant.Boards = strings.Split(words[3], ",")
		if slices.ContainsFunc(grant.Boards, func(board string) bool { return dibs.CheckBoard(board) != nil }) {
			return errors.New("the fourth word must be names of boards, parted by commas; leave it out for all boards")
		}
	}
	if name == token || slices.Contains(grant.Boards, token) {
		return errors.New("the token is also the name of itself or a board, and names are not secret")
	}
	if t.Has(token) {
		return errors.New("the token is listed twice")
	}
	t.grants[sha256.Sum256([]byte(token))] = grant
	return nil
}

// CheckSecret reports why secret is unfit to be a token or a cluster secret.
func CheckSecret(secret string) error {
	if len(secret) < MinSecretBytes || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("must be %d or more ASCII characters without spaces; make one with: openssl rand -hex 24", MinSecretBytes)
	}
	return nil
}

// Has reports whether token is in the set.
func (t *Tokens) Has(token string) bool {
	return t != nil && t.grants[sha256.Sum256([]byte(token))] != nil
}

// Authenticate finds the grant of a request's bearer token.
func (t *Tokens) Authenticate(header http.Header) (*Grant, *dibs.Error) {
	if t == nil {
		return everything, nil
	}
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, dibs.Errorf(dibs.ErrUnauthorized, `this server needs a token; send it in the header "Authorization: Bearer TOKEN"`)
	}
	grant := t.grants[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	if grant == nil {
		return nil, dibs.Errorf(dibs.ErrUnauthorized, "this server does not know the bearer token; check it against the server's token file")
	}
	return grant, nil
}
