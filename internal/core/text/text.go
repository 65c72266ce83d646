// Package text puts values and names from the input into sentences, short and safe to print.
package text

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// OneLine folds the white space of an expression, for a message.
func OneLine(source string) string { return strings.Join(strings.Fields(source), " ") }

// Show writes a value as short JSON, for a message.
func Show(value any) string { return Shorten(ShowWhole(value)) }

// ShowWhole writes a value as JSON.
func ShowWhole(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Shorten cuts text from a schema to a length that suits a message.
func Shorten(text string) string {
	const longest = 100
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest-len("...")], "") + "..."
}

// List joins names for a message, and counts those past the first few.
func List(names []string) string {
	const most = 5
	switch {
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	default:
		return strings.Join(names, "")
	}
}

// Thousands writes a cost with commas.
func Thousands(n uint64) string {
	if n < 1000 {
		return strconv.FormatUint(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}
