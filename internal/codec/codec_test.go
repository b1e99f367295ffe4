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
	Words  []word    `json:"words"`
	Embedded
}

type word string

type Embedded struct {
	Small  int8              `json:"small"`
	Byte   uint8             `json:"byte"`
	Short  int16             `json:"short"`
	Medium int32             `json:"medium"`
	Wide   uint32            `json:"wide"`
	Flag   bool              `json:"flag"`
	ByName map[string]string `json:"by_name"`
	Secret [4]byte           `json:"secret"`
}

type sample2 struct {
	Numbers []int64 `json:"numbers"`
}

func TestPlansAndTheLibraryReadEachOther(t *testing.T) {
	want := &sample{
		Name: "n", Zero: new(0), Hidden: "h", Words: []word{"a", ""}, Items: []sample2{{Numbers: []int64{-1, 1 << 60}}, {}},
		Embedded: Embedded{Small: -100, Byte: 200, Short: -300, Medium: -1 << 31, Wide: 1<<32 - 1, Flag: true, ByName: map[string]string{"a": "b"}, Secret: [4]byte{1}},
	}
	for _, data := range [][]byte{Append(nil, want), appendByLibrary(nil, reflect.ValueOf(want))} {
		byPlan, byLibrary := new(sample), new(sample)
		err := Unmarshal(data, byPlan)
		in := input{Reader: NewReader(data), itemsLeft: maxRequestItems}
		readByLibrary(&in, reflect.ValueOf(byLibrary).Elem())
		if err = errors.Join(err, in.End()); err != nil || !reflect.DeepEqual(byPlan, want) || !reflect.DeepEqual(byLibrary, want) {
			t.Fatalf("got %+v and %+v, %v", byPlan, byLibrary, err)
		}
	}
}

func withField(name string, value ...byte) []byte {
	return append(msgp.AppendString(msgp.AppendMapHeader(nil, 1), name), value...)
}

func TestHostileInputIsRefusedCheaply(t *testing.T) {
	for name, data := range map[string][]byte{
		"empty":            nil,
		"huge list":        withField("items", 0xdd, 0x7f, 0xff, 0xff, 0xff),
		"huge string":      withField("name", 0xdb, 0x7f, 0xff, 0xff, 0xff),
		"deep":             withField("by_name", bytes.Repeat([]byte{0x91}, 1<<20)...),
		"unknown field":    withField("other", 0x01),
		"huge map":         withField("by_name", 0xdf, 0x7f, 0xff, 0xff, 0xff),
		"too large":        withField("small", 0xcc, 200),
		"too large a byte": withField("byte", 0xcd, 1, 44),
		"negative":         withField("byte", 0xff),
		"trailing bytes":   withField("name", 0xa0, 0x00),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Unmarshal(data, new(sample))
		if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
	many := withField("items", append(msgp.AppendArrayHeader(nil, maxRequestItems+1), bytes.Repeat([]byte{0x80}, maxRequestItems+1)...)...)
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
