package jsonvalue

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asStandardLibrary gives JSON of the same length as encoding/json's, which spends most of its time on sorting keys.
var asStandardLibrary = json.JoinOptions(
	jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
	json.FormatNilMapAsNull(true), json.FormatNilSliceAsNull(true),
)

// Size returns the length of a value's JSON form.
func Size(value any) int {
	var size byteCount
	_ = json.MarshalWrite(&size, value, asStandardLibrary) // A decoded value can be encoded.
	return int(size)
}

type byteCount int

func (c *byteCount) Write(text []byte) (int, error) {
	*c += byteCount(len(text))
	return len(text), nil
}

// Count returns how many values a value holds at any depth, itself included.
func Count(value any) int {
	count := 1
	switch container := value.(type) {
	case map[string]any:
		for _, element := range container {
			count += Count(element)
		}
	case []any:
		for _, item := range container {
			count += Count(item)
		}
	}
	return count
}
