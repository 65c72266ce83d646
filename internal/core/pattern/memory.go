package pattern

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MemoryInJSON estimates the bytes that the patterns of a CRD take once they are compiled, those in its rules
// too. A dozen bytes of a pattern can take 100 KiB. It needs the CRD as the API server writes it, without spaces.
func MemoryInJSON(manifest []byte) int64 {
	var total int64
	for source := range distinctStrings(manifest, "pattern") {
		total += estimate(source)
	}
	for _, key := range []string{"rule", "messageExpression"} {
		for rule := range distinctStrings(manifest, key) {
			total += MemoryInRule(rule)
		}
	}
	return total
}

// distinctStrings returns the strings that stand at a key, or at a longer one that ends alike, at any depth.
func distinctStrings(manifest []byte, key string) map[string]bool {
	values := map[string]bool{}
	// A search that starts with the quote mark would stop at every string.
	for _, rest := range bytes.Split(manifest, []byte(key+`":`))[1:] {
		if token, err := jsontext.NewDecoder(bytes.NewBuffer(rest), jsontext.AllowInvalidUTF8(true)).ReadToken(); err == nil && token.Kind() == '"' {
			values[token.String()] = true
		}
	}
	return values
}

var stringLiteral = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

// MemoryInRule takes every string in a rule that uses a pattern for one, which is cheaper than to parse the rule.
func MemoryInRule(rule string) int64 {
	if !strings.Contains(rule, "matches") && !strings.Contains(rule, "find") {
		return 0
	}
	var total int64
	for _, literal := range stringLiteral.FindAllString(rule, -1) {
		total += estimate(halveBackslashes(literal[1 : len(literal)-1]))
	}
	return total
}

// estimate does not parse a pattern that would take much memory to parse.
func estimate(source string) int64 {
	const bytesPerUnicodeClass, bytesPerParsedByte, mostToParse = 16 << 10, 256, 8 << 20
	unicodeClasses := strings.Count(source, `\p`) + strings.Count(source, `\P`)
	toParse := int64(unicodeClasses)*bytesPerUnicodeClass + int64(len(source))*bytesPerParsedByte
	if toParse <= mostToParse {
		return lookUp(source).size.memory()
	}
	if strings.Contains(source, "{") {
		const mostThatGoCompiles = 384 << 20
		return max(toParse, mostThatGoCompiles)
	}
	return toParse
}
