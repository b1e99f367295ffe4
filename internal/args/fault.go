package args

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// fault is a refusal on its way up, gathering the path of the argument.
type fault struct {
	code    dibs.Code
	path    string // such as .tasks[2].title
	problem string // reads on from the path
}

func invalid(format string, args ...any) *fault {
	return &fault{code: dibs.ErrInvalidInput, problem: fmt.Sprintf(format, args...)}
}

func (f *fault) in(name string) *fault {
	f.path = "." + name + f.path
	return f
}

func (f *fault) at(index int) *fault {
	f.path = fmt.Sprintf("[%d]%s", index, f.path)
	return f
}

func (f *fault) asError() *dibs.Error {
	if f == nil {
		return nil
	}
	field := strings.TrimPrefix(f.path, ".")
	if field == "" {
		return &dibs.Error{Code: f.code, Message: "the input " + f.problem}
	}
	return &dibs.Error{Code: f.code, Field: field, Message: field + " " + f.problem}
}

func malformed(err error) *fault {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("is not valid JSON: it ends too soon")
	case !ok:
		return invalid("is not valid JSON: %v", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalid("has %.60q twice", syntax.JSONPointer.LastToken())
	}
	return invalid("is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
}

var expected = [...]string{
	kindText:   "text, in quotes",
	kindInt:    "a whole number, such as 30",
	kindUint:   "a whole number, not below 0",
	kindFloat:  "a number",
	kindBool:   "true or false",
	kindList:   "a JSON list",
	kindStruct: "a JSON object",
	kindObject: `a JSON object, such as {"project":"atlas"}`,
}

func mistyped(p *plan) *fault {
	if p.kind == kindList && p.elem.kind == kindText {
		return invalid(`must be a JSON list of text, such as ["a","b"]`)
	}
	return invalid("must be %s", expected[p.kind])
}

func unknown(name string, objects []object) *fault {
	var valid []string
	for _, o := range objects {
		for _, f := range o.plan.fields {
			valid = append(valid, f.name)
		}
	}
	f := invalid("is not an argument here; the valid ones are %s", strings.Join(valid, ", "))
	if len(valid) == 0 {
		f = invalid("is not an argument here; there are none")
	}
	quoted := fmt.Sprintf("%.60q", name)
	if name == "" {
		return f.in(quoted)
	}
	return f.in(quoted[1 : len(quoted)-1])
}
