package manifest

import (
	"math"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// scalarValue returns what a scalar has become once kubectl has sent it as JSON and the API server has read it.
func scalarValue(node *yaml.Node) (any, *fault) {
	value, problem := resolve(node)
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, faultAt(node, "the number %s cannot be sent as JSON", node.Value).with("quote it if it is text")
		}
		// JSON writes 2.0 as 2, which is then read as an integer.
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	}
	return value, problem
}

// keyName returns a map key as kubectl writes it in JSON.
func keyName(node *yaml.Node) (string, *fault) {
	key := unalias(node)
	if key.Kind != yaml.ScalarNode {
		return "", faultAt(node, "a map key must be a string")
	}
	if isText(key) {
		return key.Value, nil
	}
	value, problem := resolve(key)
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int:
		return strconv.Itoa(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return floatKeys.Replace(strconv.FormatFloat(value, 'g', -1, 32)), nil
	}
	if problem == nil {
		problem = faultAt(node, "%q cannot be a map key unless it is quoted", key.Value)
	}
	return "", problem
}

var floatKeys = strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")

// keyword knows the words of YAML 1.1, which is what kubectl reads.
func keyword(text string) (value any, found bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	case "", "~", "null", "Null", "NULL":
		return nil, true
	}
	return nil, false
}

// isText reports whether a scalar is certainly the string that it spells.
func isText(node *yaml.Node) bool {
	if node.Style != 0 {
		return node.Style&yaml.TaggedStyle == 0
	}
	_, isKeyword := keyword(node.Value)
	return !isKeyword && !mayBeNumber(node.Value)
}

func mayBeNumber(text string) bool {
	if first := text[0]; first != '.' && first != '+' && first != '-' && (first < '0' || first > '9') {
		return false
	}
	// Addresses, versions, quantities and flags are common, and none is a number.
	return strings.Count(text, ".") < 2 && strings.Trim(text, "0123456789+-._abcdefABCDEFxXoOinIN") == "" &&
		!strings.ContainsAny(text, " \n\t:#")
}

// resolve decides the common scalars itself and leaves the rest to kubectl's YAML library.
func resolve(node *yaml.Node) (any, *fault) {
	if isText(node) {
		return node.Value, nil
	}
	source := node.Value
	if node.Style == 0 {
		if value, found := keyword(source); found {
			return value, nil
		}
		if whole, err := strconv.ParseInt(source, 0, 64); err == nil {
			return whole, nil
		}
		if strings.Trim(source, "-") == "" {
			return source, nil
		}
	} else {
		if !strings.HasPrefix(node.Tag, "!!") || node.Tag == "!!str" {
			return source, nil
		}
		source = node.Tag + " " + strconv.Quote(source)
	}
	var value any
	if err := yamlv2.Unmarshal([]byte(source), &value); err != nil {
		_, cause := splitError(err)
		return nil, faultAt(node, "%s", cause)
	}
	if text, isString := value.(string); isString {
		// JSON replaces each byte of a !!binary value that is not UTF-8.
		return string([]rune(text)), nil
	}
	return value, nil
}
