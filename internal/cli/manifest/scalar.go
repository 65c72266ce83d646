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

// oldBooleans are booleans in YAML 1.1, which kubectl reads, and text in YAML 1.2, which the parser reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// isText reports whether kubectl takes a scalar for the string that it spells.
func isText(node *yaml.Node) bool {
	tag := node.ShortTag()
	if node.Style != 0 {
		return tag == "!!str" || !strings.HasPrefix(tag, "!!")
	}
	_, isBoolean := oldBooleans[node.Value]
	return tag == "!!str" && !isBoolean || tag == "!!timestamp" || tag == "!!merge"
}

// resolve returns the value that kubectl's version of the YAML library gives a scalar.
func resolve(node *yaml.Node) (any, *fault) {
	if isText(node) {
		return node.Value, nil
	}
	var value any
	var err error
	switch boolean, isBoolean := oldBooleans[node.Value]; {
	case node.Style != 0:
		err = yamlv2.Unmarshal([]byte(node.Tag+" "+strconv.Quote(node.Value)), &value)
	case isBoolean:
		value = boolean
	case strings.Contains(node.Value, "o"):
		// The two versions differ on octal numbers such as 0o-7.
		err = yamlv2.Unmarshal([]byte(node.Value), &value)
	default:
		err = node.Decode(&value)
	}
	if err != nil {
		_, cause := splitError(err)
		return nil, faultAt(node, "%s", cause)
	}
	if text, isString := value.(string); isString {
		// JSON replaces each byte of a !!binary value that is not UTF-8.
		return string([]rune(text)), nil
	}
	return value, nil
}
