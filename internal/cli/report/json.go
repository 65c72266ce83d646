package report

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/crdguard/crdguard/internal/core/text"
)

// WriteJSON writes a value as indented JSON, with everything escaped that text.Printable would escape.
func WriteJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.Write(text.PrintableJSON(encoded.Bytes()))
	return err
}
