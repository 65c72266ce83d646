package pattern

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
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

// distinctStrings returns the strings that stand at a key, at any depth.
func distinctStrings(manifest []byte, key string) map[string]bool {
	values := map[string]bool{}
	for _, rest := range bytes.Split(manifest, []byte(`"`+key+`":`))[1:] {
		var value string
		if bytes.HasPrefix(rest, []byte(`"`)) && json.NewDecoder(bytes.NewReader(rest)).Decode(&value) == nil {
			values[value] = true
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
