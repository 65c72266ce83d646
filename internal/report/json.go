package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes a value as indented JSON, with everything escaped that Printable would escape.
func WriteJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := encoded.Bytes()
	for _, command := range loggingCommands {
		text = bytes.ReplaceAll(text, []byte(command), []byte(`\u0023`+command[1:]))
	}
	var escaped []byte
	for {
		// The encoder has dealt with all below DEL, and nothing above it stands outside a string.
		at := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && needsEscape(r) })
		if at < 0 {
			_, err := out.Write(append(escaped, text...))
			return err
		}
		r, size := utf8.DecodeRune(text[at:])
		escaped = append(escaped, text[:at]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		text = text[at+size:]
	}
}
