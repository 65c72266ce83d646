package manifest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// jsonValues turns a parser's values into those that an API server decodes from kubectl's request. Writing
// them as JSON and reading that gives the same, but makes reading a file a third slower.
type jsonValues struct {
	depth int
	// sameKeys is set if two keys of a map are equal as strings, such as 1 and "1".
	sameKeys bool
}

// convert takes the value apart.
func (j *jsonValues) convert(value any) (any, *fault) {
	switch typed := value.(type) {
	case map[any]any:
		return convertMap(j, typed)
	case map[string]any:
		return convertMap(j, typed)
	case []any:
		return value, j.convertItems(typed)
	case string:
		if !utf8.ValidString(typed) {
			// JSON replaces each byte of a !!binary value that is not UTF-8.
			return string([]rune(typed)), nil
		}
	case int:
		return int64(typed), nil
	case uint64:
		return float64(typed), nil
	case float64:
		return convertFloat(typed)
	}
	return value, nil
}

func convertMap[Key comparable](j *jsonValues, entries map[Key]any) (any, *fault) {
	if j.depth == MaxDepth {
		return nil, tooDeep()
	}
	j.depth++
	result := make(map[string]any, len(entries))
	// Of several faults, the same one must be reported on every run.
	var first *fault
	var firstName string
	for key, value := range entries {
		name, broken := keyText(key)
		if broken == nil {
			result[name], broken = j.convert(value)
		}
		if broken != nil && (first == nil || name < firstName) {
			first, firstName = broken, name
		}
	}
	j.depth--
	j.sameKeys = j.sameKeys || len(result) < len(entries)
	return result, first.below(firstName)
}

func (j *jsonValues) convertItems(items []any) (broken *fault) {
	if j.depth == MaxDepth {
		return tooDeep()
	}
	j.depth++
	defer func() { j.depth-- }()
	for i, item := range items {
		items[i], broken = j.convert(item)
		if broken != nil {
			return broken.below(strconv.Itoa(i))
		}
	}
	return nil
}

func convertFloat(number float64) (any, *fault) {
	if math.IsInf(number, 0) || math.IsNaN(number) {
		return nil, newFault("number", fmt.Sprintf("the number %v cannot be sent as JSON", number)).with("quote it if it is text")
	}
	// JSON writes 2.0 as 2, which is then read as an integer.
	if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
		return whole, nil
	}
	return number, nil
}

var floatKeys = strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")

// keyText returns a map key as kubectl writes it in JSON.
func keyText(key any) (string, *fault) {
	switch key := key.(type) {
	case string:
		if !utf8.ValidString(key) {
			return string([]rune(key)), nil
		}
		return key, nil
	case bool, int, int64:
		return fmt.Sprint(key), nil
	case float64:
		return floatKeys.Replace(strconv.FormatFloat(key, 'g', -1, 32)), nil
	}
	return "", newFault("key", "null or a very large number cannot be a map key unless it is quoted")
}
