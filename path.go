package dibs

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// CleanPaths gives each path its one spelling and drops repeats: "./a//b/" and
// `a\b` are both "a/b". Paths are relative to a root that the callers agree
// on, and are compared by letter case too.
func CleanPaths(paths []string) ([]string, *Error) {
	if err := checkPathSizes(paths); err != nil {
		return nil, err
	}
	var cleaned []string
	for _, path := range paths {
		slashed := strings.ReplaceAll(strings.TrimSpace(path), `\`, "/")
		segments := slices.DeleteFunc(strings.Split(slashed, "/"), func(s string) bool { return s == "" || s == "." })
		clean := strings.Join(segments, "/")
		switch {
		case !utf8.ValidString(path):
			return nil, Invalid("paths", "has an item that is not valid UTF-8")
		case clean == "":
			return nil, Invalid("paths", "has %q, which names no file or folder", path)
		case slashed[0] == '/' || hasDriveLetter(slashed):
			return nil, Invalid("paths", "has the absolute path %q; give it from the project's root", path)
		case slices.Contains(segments, ".."):
			return nil, Invalid("paths", "has %q; give it from the project's root, without ..", path)
		case !slices.Contains(cleaned, clean):
			cleaned = append(cleaned, clean)
		}
	}
	return cleaned, nil
}

func checkPathSizes(paths []string) *Error {
	if len(paths) > MaxPaths {
		return Errorf(ErrTooLarge, "paths has %d items; the limit is %d", len(paths), MaxPaths)
	}
	for _, path := range paths {
		if len(path) > MaxPathBytes {
			return Errorf(ErrTooLarge, "paths has an item of %d bytes; the limit is %d", len(path), MaxPathBytes)
		}
	}
	return nil
}

func hasDriveLetter(path string) bool {
	return len(path) >= 2 && path[1] == ':' && 'a' <= path[0]|0x20 && path[0]|0x20 <= 'z'
}

// Lock is a lease on files or folders. A folder overlaps all below it.
type Lock struct {
	Agent     string   `json:"agent"`
	Paths     []string `json:"paths"`
	Reason    string   `json:"reason,omitzero"`
	Token     string   `json:"token,omitzero"` // secret, and shown only to the one who was granted it
	Fence     Fence    `json:"fence"`
	ExpiresAt Time     `json:"expires_at"`
}

// LockRequest locks all of its paths or none. With a token it renews that lock.
type LockRequest struct {
	Paths    []string `json:"paths,omitempty" doc:"Files or folders, from the project's root"`
	TTLSecs  int      `json:"ttl_secs,omitzero" doc:"Lease length; default 1 hour"`
	WaitSecs int      `json:"wait_secs,omitzero" doc:"Queue this long if one is held"`
	Reason   string   `json:"reason,omitzero"`
	Token    string   `json:"token,omitzero" doc:"Renew this lock"`
}

func (r *LockRequest) check(c *checker) {
	if r.Token == "" {
		c.holder()
		c.invalidIf(len(r.Paths) == 0, "paths", "is required")
	}
	c.paths("paths", r.Paths)
	c.ttl(r.TTLSecs)
	c.wait(r.WaitSecs)
	c.text("reason", r.Reason, MaxTitleBytes)
	c.token(r.Token, false)
}

func (r *LockRequest) waitSecs() int { return r.WaitSecs }

// LockReply answers a LockRequest or an UnlockRequest.
type LockReply struct {
	Lock Lock `json:"lock"`
}

// UnlockRequest ends a path lock.
type UnlockRequest struct {
	Token string `json:"token,omitzero" doc:"From your lock"`
	Fence Fence  `json:"fence,omitzero" mcp:"-" doc:"With force: the lock to end"`
	Force bool   `json:"force,omitzero" mcp:"-" doc:"Free someone else's lock, without its token"`
}

func (r *UnlockRequest) check(c *checker) { c.token(r.Token, !r.Force || r.Fence == 0) }

// ListLocksRequest lists a page of the live path locks, oldest first.
type ListLocksRequest struct {
	Path  string `json:"path,omitzero" doc:"Only locks that overlap this"`
	Limit int    `json:"limit,omitzero" doc:"Default and at most 1000"`
	After Fence  `json:"after,omitzero" doc:"next_after of the page before"`
}

func (r *ListLocksRequest) check(c *checker) {
	c.between("limit", r.Limit, 0, MaxPageRows)
	if r.Path != "" {
		c.paths("path", []string{r.Path})
	}
}

// LocksReply answers a ListLocksRequest.
type LocksReply struct {
	Locks     []Lock `json:"locks"`
	NextAfter Fence  `json:"next_after,omitzero"` // set if there are more
}
