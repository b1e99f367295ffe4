package args

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// unquote gives the content of a JSON string that is known to be valid.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

// setScalar stores one valid JSON value.
func setScalar(p *plan, v reflect.Value, value []byte, mode Mode) *fault {
	switch p.kind {
	case kindRaw:
		v.SetBytes(bytes.Clone(value))
		return nil
	case kindOther:
		return setOther(v, value)
	case kindText:
		if value[0] != '"' {
			return mistyped(p)
		}
		v.SetString(string(unquote(value)))
		return nil
	case kindBool:
		return setBool(p, v, value, mode&LooseBools != 0)
	}
	return setNumber(p, v, value, mode&LooseNumbers != 0)
}

func setOther(v reflect.Value, value []byte) *fault {
	err := json.Unmarshal(value, v.Addr().Interface())
	if err == nil {
		return nil
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
		return invalid("is not valid: %v", semantic.Err)
	}
	return invalid("has the wrong JSON type")
}

// bare takes the quotes and padding off a number or boolean that came as text.
func bare(value []byte) []byte {
	if value[0] != '"' {
		return value
	}
	return bytes.TrimSpace(unquote(value))
}

func setBool(p *plan, v reflect.Value, value []byte, loose bool) *fault {
	if loose {
		value = bytes.ToLower(bare(value))
	}
	switch text := string(value); {
	case text == "true", loose && text == "1":
		v.SetBool(true)
	case text == "false", loose && text == "0":
		v.SetBool(false)
	default:
		return mistyped(p)
	}
	return nil
}

func setNumber(p *plan, v reflect.Value, value []byte, loose bool) *fault {
	if loose {
		value = bare(value)
	}
	text := string(value)
	if p.kind == kindFloat {
		n, err := strconv.ParseFloat(text, p.typ.Bits())
		if err != nil || jsontext.Value(value).Kind() != '0' || math.IsInf(n, 0) {
			return mistyped(p)
		}
		v.SetFloat(n)
		return nil
	}
	if loose {
		text = wholeNumber(text)
	}
	var err error
	if p.kind == kindInt {
		var n int64
		n, err = strconv.ParseInt(text, 10, p.typ.Bits())
		v.SetInt(n)
	} else {
		var n uint64
		n, err = strconv.ParseUint(text, 10, p.typ.Bits())
		v.SetUint(n)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return invalid("is out of range")
	}
	return mistyped(p)
}

// wholeNumber respells 30.0 and 3e1 as 30, and leaves all else as it is.
func wholeNumber(text string) string {
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	if whole, fraction, _ := strings.Cut(text, "."); fraction != "" && strings.Trim(fraction, "0") == "" {
		return whole
	}
	if strings.ContainsAny(text, "eE") && jsontext.Value(text).IsValid() {
		if n, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(n) >= 1 && math.Abs(n) < 1<<53 {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	return text
}
