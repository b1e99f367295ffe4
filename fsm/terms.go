package fsm

import (
	"crypto/sha256"
	"maps"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dibs/dibs"
)

// metadataTerms returns a term for each top-level key with its value, or with
// each item of its list. Equal values give equal terms, however they are spelled.
func metadataTerms(metadata dibs.JSON) (terms []string) {
	for key, value := range metadata.Members() {
		terms = appendMember(terms, key, value)
	}
	return terms
}

// changedTerms leaves out the keys whose values stay, so that a small update
// does not index a long list again.
func changedTerms(before, next dibs.JSON) (gone, come []string) {
	if before == "" {
		return nil, metadataTerms(next)
	}
	old := maps.Collect(before.Members())
	for key, value := range next.Members() {
		if old[key] == value {
			delete(old, key)
		} else {
			come = appendMember(come, key, value)
		}
	}
	for key, value := range old {
		gone = appendMember(gone, key, value)
	}
	return gone, come
}

func appendMember(terms []string, key, value string) []string {
	if value[0] != '[' {
		return appendTerm(terms, key, value)
	}
	var items []jsontext.Value
	_ = json.Unmarshal([]byte(value), &items) // it was checked on the way in
	for _, item := range items {
		terms = appendTerm(terms, key, string(item))
	}
	return terms
}

// maxTermBytes keeps the index from holding a second copy of long values.
const maxTermBytes = 64

func appendTerm(terms []string, key, value string) []string {
	switch value[0] {
	case '{', '[', 'n':
		return terms // no filter can ask for these
	case '"':
		text, _ := jsontext.AppendUnquote([]byte{'"'}, value)
		value = string(text)
	case 't', 'f':
	default:
		value = canonicalNumber(value)
	}
	term := strconv.Itoa(len(key)) + ":" + key + value
	if len(term) > maxTermBytes {
		sum := sha256.Sum256([]byte(term))
		term = "#" + string(sum[:])
	}
	return append(terms, term)
}

// canonicalNumber spells a JSON number as its significant digits and a power
// of ten. Unlike a float it loses nothing, and unlike a big.Rat it is as cheap
// for 1e999999999 as for 1.
func canonicalNumber(literal string) string {
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(literal), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	unsigned, negative := strings.CutPrefix(whole+fraction, "-")
	digits := strings.TrimRight(unsigned, "0")
	exponent := big.NewInt(int64(len(unsigned) - len(digits) - len(fraction)))
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return "0"
	}
	if len(exponentText) > maxTermBytes {
		return literal
	}
	if given, ok := new(big.Int).SetString(exponentText, 10); ok {
		exponent.Add(exponent, given)
	}
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + exponent.String()
}
