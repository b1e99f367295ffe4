package actor

import (
	"crypto/subtle"
	"encoding/hex"
)

// Token is the secret of a grant. Zero means that there is none.
type Token [16]byte

// malformed stands for text that is no token: it is given, yet opens nothing.
var malformed = Token{15: 1}

// ParseToken reads what Reveal wrote. Empty text gives zero.
func ParseToken(text string) (t Token) {
	if text == "" {
		return t
	}
	if len(text) != hex.EncodedLen(len(t)) {
		return malformed
	}
	if _, err := hex.Decode(t[:], []byte(text)); err != nil || t.IsZero() {
		return malformed
	}
	return t
}

// IsZero reports whether there is no token.
func (t Token) IsZero() bool { return t == Token{} }

// Reveal spells the token for its holder. It is not named String, so that
// formatting a claim does not spell it by accident.
func (t Token) Reveal() string {
	if t.IsZero() {
		return ""
	}
	return hex.EncodeToString(t[:])
}

func (t Token) equal(other Token) bool { return subtle.ConstantTimeCompare(t[:], other[:]) == 1 }
