package celsyntax

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// This file has the CEL functions that the prover knows. Each also says whether it could compute a result.

// equal evaluates == to true, false or a failure.
func (e evaluator) equal(a, b symbol) symbol {
	aIsNone, bIsNone := a.kind == emptyOptional, b.kind == emptyOptional
	if (aIsNone || a.optional) && (bIsNone || b.optional) {
		if aIsNone || bIsNone {
			return scalarSymbol(aIsNone == bIsNone)
		}
		a, b = a.unwrapped(), b.unwrapped()
	}
	if !a.optional && !b.optional {
		if equal, computed := e.equalScalars(a, b); computed {
			return scalarSymbol(equal)
		}
		if a.name == b.name && e.equalsItself(a) {
			return scalarSymbol(true)
		}
	}
	areStrings := a.isString && b.isString
	if areStrings && a.name > b.name {
		a, b = b, a
	}
	question := callName("equal", a, b)
	if !areStrings && e.isSo("fails: "+question) {
		return failure
	}
	return scalarSymbol(e.isSo(question))
}

func (e evaluator) equalScalars(a, b symbol) (equal, computed bool) {
	if order, ordered := e.orderOf(a, b); ordered {
		return order == 0, true
	}
	a, b = e.settled(a), e.settled(b)
	if a.kind == scalarValue {
		a, b = b, a
	}
	if a.kind == scalarValue {
		return a.scalar == b.scalar, true
	}
	constant, isString := b.scalar.(string)
	if !isString || !a.isString {
		return false, false
	}
	if a.field == nil || a.field.stored == nil {
		return e.isText(a.name, constant, 0), true
	}
	stored := a.field.stored
	e.steps += len(stored.Limits.Enum)
	return stored.Allows(constant) && e.isText(a.name, constant, len(stored.Limits.Enum)), true
}

// settled returns a boolean as true or false, and a string as the constant that it is known to be, if any.
func (e evaluator) settled(v symbol) symbol {
	if v.isBool {
		return e.truthOf(v)
	}
	if constant := e.texts[v.name].equals; v.isString && constant != nil {
		return scalarSymbol(*constant)
	}
	return v
}

// equalsItself reports whether comparing a value with itself certainly gives true.
func (e evaluator) equalsItself(v symbol) bool {
	switch {
	case v.isString:
		return true
	case v.kind == listValue:
		return !slices.ContainsFunc(v.items, func(item symbol) bool { return item.kind != scalarValue && !e.equalsItself(item) })
	case v.kind == defaultObject:
		return isComparable(v.objectSchema)
	default:
		return v.field != nil && e.node(v.field) != nil && isComparable(e.node(v.field)) && !holdsLabels(e.node(v.field))
	}
}

// holdsLabels reports whether a value is the object or its metadata. Rules cannot name the labels, but == compares them.
func holdsLabels(n *schema.Node) bool {
	return n.Step == schema.Root || n.IsObjectMeta() && n.Parent.Step == schema.Root
}

// isComparable is false if == can fail on a valid value: on bytes that do not decode, on a set of anything
// but scalars, and on keys that have no schema.
func isComparable(n *schema.Node) bool {
	return !slices.ContainsFunc(n.Walk(), func(part *schema.Node) bool {
		isSetOfContainers := part.ListType() == "set" && part.Item != nil && slices.Contains([]string{"object", "array", ""}, part.Item.Type)
		return part.Limits.Format == "byte" || isSetOfContainers && !part.Item.XIntOrString ||
			part.AdditionalProperties != nil && part.MapValue == nil
	})
}

// orderOf compares two whole numbers, which gives -1, 0 or 1.
func (e evaluator) orderOf(a, b symbol) (order int, computed bool) {
	x, aIsConstant := a.scalar.(int64)
	y, bIsConstant := b.scalar.(int64)
	switch {
	case aIsConstant && bIsConstant:
		return cmp.Compare(x, y), true
	case a.whole != nil && bIsConstant:
		return e.order(a.name, *a.whole, y), true
	case aIsConstant && b.whole != nil:
		return -e.order(b.name, *b.whole, x), true
	case a.whole == nil || b.whole == nil:
		return 0, false
	case a.name == b.name:
		return 0, true
	case a.name < b.name:
		return e.order(callName("difference", a, b), anyWhole, 0), true
	default:
		return -e.order(callName("difference", b, a), anyWhole, 0), true
	}
}

// add computes sums that cannot overflow, as in rules that count how many fields are set.
func add(a, b symbol) (sum symbol, computed bool) {
	x, aIsConstant := a.scalar.(int64)
	y, bIsConstant := b.scalar.(int64)
	return scalarSymbol(x + y), aIsConstant && bIsConstant && x >= 0 && y >= 0 && x+y >= 0
}

func (e evaluator) size(v symbol) (size symbol, computed bool) {
	if text, isString := e.settled(v).scalar.(string); isString {
		return scalarSymbol(int64(utf8.RuneCountInString(text))), true
	}
	switch {
	case v.kind == listValue:
		return scalarSymbol(int64(len(v.items))), true
	case v.kind == defaultObject:
		return scalarSymbol(int64(len(v.object))), e.isMap(v)
	case v.isString && v.field == nil:
		return symbol{name: callName("size", v), whole: &wholeRange{0, math.MaxInt64}}, true
	case !v.isString && !e.isCollection(v):
		return symbol{}, false
	}
	size = symbol{name: callName("size", v), whole: &wholeRange{0, math.MaxInt64}}
	if e.isCollection(v) {
		size.name = "size of " + e.id(v.field) // Altering the items leaves their number as it is.
	}
	if stored := v.field.stored; stored != nil && !e.mayLackDefaults(v.field) {
		size.whole.least, size.whole.most = stored.SizeRange()
	}
	return size, true
}

// isCollection reports whether a value is a field that holds a list or a map.
func (e evaluator) isCollection(v symbol) bool {
	return v.field != nil && e.node(v.field) != nil && e.node(v.field).Type != "" && e.node(v.field).Element() != nil
}

// index evaluates holder['key'].
func (e evaluator) index(holder, key symbol) (value symbol, computed bool) {
	name, isConstant := key.scalar.(string)
	if !isConstant || !e.hasKeys(holder) || !e.isMap(holder) {
		return symbol{}, false
	}
	value, there := e.property(holder, name)
	if !there {
		return failure, true
	}
	return value, true
}

// contains evaluates `wanted in holder`.
func (e evaluator) contains(holder, wanted symbol) (found symbol, computed bool) {
	if name, isConstant := wanted.scalar.(string); isConstant && e.hasKeys(holder) && e.isMap(holder) {
		value, there := e.property(holder, name)
		return scalarSymbol(there), value.kind != failedValue
	}
	if holder.kind != listValue {
		return symbol{}, false
	}
	for _, item := range holder.items {
		equal := e.equal(wanted, item)
		if !equal.is(false) {
			return equal, equal.is(true)
		}
	}
	return scalarSymbol(false), true
}

// testText evaluates startsWith, endsWith, contains and matches.
func (e evaluator) testText(function string, operands []symbol) (result symbol, computed bool) {
	test := StringTests[function]
	if test == nil || len(operands) != 2 {
		return symbol{}, false
	}
	subject := e.settled(operands[0])
	constant, isConstant := operands[1].scalar.(string)
	if text, isKnown := subject.scalar.(string); isKnown && isConstant {
		return scalarSymbol(test(text, constant)), true
	}
	if !isConstant || !subject.isString {
		return symbol{}, false
	}
	if f := subject.field; function == "matches" && f != nil && f.stored != nil && f.stored.Limits.Pattern == constant {
		return scalarSymbol(true), true
	}
	return scalarSymbol(e.isSo(callName(function, operands...))), true
}
