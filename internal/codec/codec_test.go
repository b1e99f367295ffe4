package codec

import (
	"bytes"
	"errors"
	"reflect"
	"runtime"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

type sample struct {
	Name   string    `json:"name,omitzero"`
	Zero   *int      `json:"zero"`
	Hidden string    `json:"-" msgpack:"hidden"`
	Items  []sample2 `json:"items"`
}

type sample2 struct {
	Numbers []int64 `json:"numbers"`
}

func TestRoundTrip(t *testing.T) {
	want := &sample{Name: "n", Zero: new(0), Hidden: "h", Items: []sample2{{Numbers: []int64{-1, 1 << 60}}}}
	got := new(sample)
	if err := Unmarshal(Append(nil, want), got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func field(name string, value ...byte) []byte {
	return append(msgp.AppendString(msgp.AppendMapHeader(nil, 1), name), value...)
}

func TestHostileInputIsRefusedCheaply(t *testing.T) {
	for name, data := range map[string][]byte{
		"empty":          nil,
		"huge list":      field("items", 0xdd, 0x7f, 0xff, 0xff, 0xff),
		"huge string":    field("name", 0xdb, 0x7f, 0xff, 0xff, 0xff),
		"deep":           field("other", bytes.Repeat([]byte{0x91}, 1<<20)...),
		"unknown field":  field("other", 0x01),
		"trailing bytes": field("name", 0xa0, 0x00),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Unmarshal(data, new(sample))
		if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
	many := field("items", append(msgp.AppendArrayHeader(nil, maxRequestItems+1), bytes.Repeat([]byte{0x80}, maxRequestItems+1)...)...)
	if err := UnmarshalRequest(many, new(sample)); !errors.Is(err, ErrTooManyItems) {
		t.Errorf("got %v", err)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(Append(nil, &sample{Name: "n", Zero: new(3), Items: []sample2{{Numbers: []int64{1, 2}}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := new(sample), new(sample)
		if UnmarshalRequest(data, first) != nil {
			return
		}
		if err := Unmarshal(Append(nil, first), second); err != nil || !bytes.Equal(Append(nil, first), Append(nil, second)) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
