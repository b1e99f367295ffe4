package loop_test

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/dibs/dibs/transport/loop"
)

// FuzzPrepare holds what is accepted against encoding/json, which looprig reads and writes with.
func FuzzPrepare(f *testing.F) {
	f.Add(uint8(create), []byte(`{"subject":"S\u2028","description":"<D>","activeForm":"\u007f\b","metadata":{"😀":[1e2,null],"\uffff":{"b":"&","a":-0}}}`))
	f.Add(uint8(update), []byte(`{"taskId":"`+unknown+`","status":"deleted","addBlockedBy":["`+unknown+`"],"subject":""}`))
	f.Add(uint8(get), []byte(`{"taskId":"`+unknown+`"}`))
	f.Add(uint8(list), []byte(`{}`))
	f.Fuzz(func(t *testing.T, which uint8, arguments []byte) {
		tool := loop.NewTools()[which%4]
		_, artifact, err := tool.Prepare(uuid.Nil, arguments)
		if err != nil {
			if !errors.Is(err, loop.ErrInvalidArguments) || artifact != nil {
				t.Fatalf("the failure is %v, with the artifact %v", err, artifact)
			}
			return
		}
		var sent map[string]any
		decoder := stdjson.NewDecoder(bytes.NewReader(arguments))
		if decoder.UseNumber(); decoder.Decode(&sent) != nil || sent == nil || !stdjson.Valid(arguments) {
			t.Fatal("what was accepted is not one object")
		}
		result, _ := tool.Execute(t.Context(), artifact)
		if failed := strings.HasPrefix(result, "error: "); failed && !strings.Contains(result, "unknown task") && !strings.Contains(result, "metadata exceeds") {
			t.Fatalf("a prepared call on an empty graph gives %s", result)
		} else if failed {
			return
		}
		for key, value := range sent {
			want, _ := stdjson.Marshal(value)
			if omitted := string(want) == `""` || string(want) == "[]"; !omitted && !strings.Contains(result, `"`+key+`":`+string(want)) {
				t.Fatalf("%s lacks %s: %s", result, key, want)
			}
		}
	})
}
