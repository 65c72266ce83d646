package gosource

import (
	"strconv"
	"strings"
	"text/scanner"
)

// marker is a comment such as "// +kubebuilder:validation:MaxItems=8".
type marker struct {
	file *file
	// text is what follows the +, and offset is where that starts in the file.
	text   string
	offset int
}

func (m *marker) is(name string) bool {
	rest, found := strings.CutPrefix(m.text, name)
	return found && (rest == "" || rest[0] == '=' || rest[0] == ':')
}

// value returns the argument of a marker that has only one.
func (m *marker) value() string {
	_, value, _ := strings.Cut(m.text, "=")
	value = strings.TrimSpace(value)
	if unquoted, err := strconv.Unquote(value); err == nil {
		return unquoted
	}
	return value
}

// argument is a named string argument of a marker.
type argument struct {
	value string
	// start and end are its offsets in the marker's text, with its quotes.
	start, end int
}

// argument returns the zero value if the marker has none of that name. It reads with the scanner that controller-gen uses.
func (m *marker) argument(name string) argument {
	var tokens scanner.Scanner
	tokens.Init(strings.NewReader(m.text))
	tokens.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanRawStrings
	tokens.Error = func(*scanner.Scanner, string) {}
	for previous := ""; tokens.Scan() != scanner.EOF; previous = tokens.TokenText() {
		if previous != name || tokens.TokenText() != "=" {
			continue
		}
		kind := tokens.Scan()
		if kind == scanner.EOF {
			break
		}
		start := tokens.Offset
		if value, err := strconv.Unquote(tokens.TokenText()); err == nil {
			return argument{value, start, start + len(tokens.TokenText())}
		}
		bare, _, _ := strings.Cut(m.text[start:], ",")
		return argument{bare, start, start + len(bare)}
	}
	return argument{}
}
