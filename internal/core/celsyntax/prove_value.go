package celsyntax

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/schema"
)

type valueKind int8

const (
	// opaqueValue is known only by its name, and by what the scenario has decided about that.
	opaqueValue valueKind = iota
	// failedValue is an error at run time.
	failedValue
	// scalarValue is a known bool, int64 or string.
	scalarValue
	// listValue is a list whose items are known.
	listValue
	// defaultObject is an object or a map that a default supplies.
	defaultObject
	// emptyOptional is optional.none().
	emptyOptional
)

// symbol is the value of a part of an expression in one scenario.
type symbol struct {
	kind valueKind
	// name identifies the value: two symbols with one name are the same value.
	name string
	// optional is set if the value is wrapped in a CEL optional.
	optional bool

	scalar any
	items  []symbol
	// object and objectSchema are set for a defaultObject.
	object       map[string]any
	objectSchema *schema.Node
	// field is set for an opaqueValue that is a field of the object.
	field *objectField
	// whole is set for an opaqueValue that is an int, and says what it can be.
	whole *wholeRange
	// isBool and isString are set for an opaqueValue that certainly has that type.
	isBool, isString bool
}

var (
	failure = symbol{kind: failedValue, name: "error"}
	none    = symbol{kind: emptyOptional, name: "none"}
)

func scalarSymbol(value any) symbol {
	name := fmt.Sprint(value)
	if text, isString := value.(string); isString {
		name = strconv.Quote(text)
	}
	return symbol{kind: scalarValue, name: name, scalar: value}
}

func listSymbol(items []symbol) symbol {
	return symbol{kind: listValue, name: callName("list", items...), items: items}
}

func (v symbol) wrapped() symbol {
	v.optional = true
	return v
}

func (v symbol) unwrapped() symbol {
	v.optional = false
	return v
}

// is reports whether the value is known to be that boolean.
func (v symbol) is(want bool) bool { return v.scalar == want && !v.optional }

// callName names the result of a function of some values.
func callName(function string, operands ...symbol) string {
	names := make([]string, len(operands))
	for i, operand := range operands {
		names[i] = operand.name
		if operand.optional {
			names[i] += "?"
		}
	}
	return shortName(function + "(" + strings.Join(names, ",") + ")")
}

// shortName keeps names from growing with the depth of an expression.
func shortName(name string) string {
	const longest = 200
	if len(name) <= longest {
		return name
	}
	return fmt.Sprintf("#%x", sha256.Sum256([]byte(name)))
}

// HasOwnType reports whether a string's format makes rules see bytes, a timestamp or a duration.
func HasOwnType(n *schema.Node) bool {
	switch n.Limits.Format {
	case "byte", "date", "date-time", "duration":
		return n.Type == "string"
	default:
		return false
	}
}

// defaultSymbol returns a default, or a part of one, as rules see it.
func defaultSymbol(n *schema.Node, value any) symbol {
	name := shortName(fmt.Sprintf("default of %q: %#v", n.Steps(), value))
	switch value := value.(type) {
	case bool, int64, string:
		if n.Type != "number" && !HasOwnType(n) {
			return scalarSymbol(value)
		}
	case map[string]any:
		return symbol{kind: defaultObject, name: name, object: value, objectSchema: n}
	case []any:
		// Sets and map lists compare in any order, which a listValue does not.
		if n.Item != nil && (n.ListType() == "atomic" || len(value) == 0) {
			items := make([]symbol, len(value))
			for i, item := range value {
				items[i] = defaultSymbol(n.Item, item)
			}
			return listSymbol(items)
		}
	}
	return symbol{name: name}
}
