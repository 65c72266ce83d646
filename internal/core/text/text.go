// Package text puts values and names from the input into sentences, short and safe to print.
package text

import (
	"encoding/json"
	"fmt"
	"slices"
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

// Name returns a name from the input as it is, or in quotes if a reader could not see where it starts and ends.
func Name(name string) string {
	if name == "" || strings.TrimSpace(name) != name {
		return strconv.Quote(name)
	}
	return name
}

// List joins names for a message, and counts those past the first few.
func List(names []string) string {
	const most = 5
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = Name(name)
	}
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
