package jsonvalue

import (
	"encoding/json"
	"testing"
)

func TestSizeIsThatOfTheStandardEncoding(t *testing.T) {
	for _, value := range []any{
		nil, true, int64(-7), 1.5, 1e21, 1e-7, "", "<a> & \"b\"\\\n\b\f\x01\x7f", "é\u2028😀", []any{}, []any(nil), map[string]any(nil),
		map[string]any{"<": []any{nil, map[string]any{}}, "b": int64(1)},
	} {
		encoded, err := json.Marshal(value)
		if got := Size(value); err != nil || got != len(encoded) {
			t.Errorf("Size(%s) = %d, want %d (%v)", encoded, got, len(encoded), err)
		}
	}
}
