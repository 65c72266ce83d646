package celsyntax

import (
	"cmp"
	"math"
	"strconv"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// objectField is a place in the object of a scenario.
type objectField struct {
	// path names the place.
	path string
	// stored is the schema that the stored value met, and next the one that it meets after the upgrade.
	// Either is nil where there is none.
	stored, next *schema.Node
	// inOldSelf is set if the place was reached from oldSelf.
	inOldSelf bool
}

// node returns the field's schema as the rule that is being evaluated knows it, or nil.
func (e evaluator) node(f *objectField) *schema.Node {
	if e.upgraded {
		return f.next
	}
	return f.stored
}

// mayLackDefaults reports whether the field is in oldSelf, and may lack a default that it has in self.
func (e evaluator) mayLackDefaults(f *objectField) bool {
	return f.inOldSelf && (f.next == nil || e.upgrade.mayLackDefaults(f.next))
}

// id names a field. A field of oldSelf has the name of the same field of self, unless the two can differ.
func (e evaluator) id(f *objectField) string {
	if f.inOldSelf && e.write == AnyUpdate || e.mayLackDefaults(f) {
		return "old " + f.path
	}
	return f.path
}

// locate returns the value of a field on which rules run, and whether the scenario has it. On the way
// through a list or map it takes one item, which it brings into the scenario if supposeItems is set.
func (e evaluator) locate(n *schema.Node, supposeItems bool) (symbol, bool) {
	value := e.valueOf(&objectField{path: "object", stored: e.upgrade.old.Root(), next: e.upgrade.next.Root()})
	for _, step := range n.Path() {
		if value.field == nil {
			return value, value.kind == failedValue
		}
		var there bool
		if step.Step == schema.Property {
			value, there = e.property(value, step.Name)
		} else {
			value, there = e.itemUnderRule(value.field, supposeItems)
		}
		if !there {
			return value, false
		}
	}
	isDefault := value.field == nil && value.kind != failedValue && n.Name != "apiVersion"
	return value, !isDefault
}

// hasKeys reports whether a value is an object or a map whose keys the prover can follow.
func (e evaluator) hasKeys(v symbol) bool {
	if v.kind == defaultObject {
		return true
	}
	return v.field != nil && e.node(v.field) != nil && e.node(v.field).Type == "object"
}

// isMap reports whether a value that hasKeys is a map, whose keys a rule does not escape.
func (e evaluator) isMap(v symbol) bool {
	if v.kind == defaultObject {
		return v.objectSchema.MapValue != nil
	}
	return e.node(v.field).MapValue != nil
}

// property returns one key of an object or map, and whether it is there.
func (e evaluator) property(holder symbol, name string) (symbol, bool) {
	if holder.kind == defaultObject {
		value, found := holder.object[name]
		n := holder.objectSchema.Key(name)
		if n == nil || !found || value == nil && n.Step == schema.Property {
			return symbol{}, false
		}
		return defaultSymbol(n, value), true
	}
	parent := holder.field
	f := &objectField{
		path:   parent.path + "." + strconv.Quote(name),
		stored: keyOf(parent.stored, name), next: keyOf(parent.next, name), inOldSelf: parent.inOldSelf,
	}
	var alteration Alteration
	if e.upgraded {
		alteration = e.upgrade.alterations[f.next]
	}
	if alteration.Kind == Unpredictable || alteration.Kind == Defaulted && (e.mayLackDefaults(f) || e.isStatusSubresource(f)) {
		f.path, f.stored = f.path+" after the upgrade", nil
		return e.valueIf(e.isSo("has "+e.id(f)), f)
	}
	stored := e.isStored(parent, f)
	if !stored && alteration.Kind == Defaulted {
		return e.defaultOf(f, alteration.Default)
	}
	return e.valueIf(stored, f)
}

// defaultOf returns what a field that rules saw as absent gets. A null is absent to rules, and keeps a default out.
func (e evaluator) defaultOf(f *objectField, value any) (symbol, bool) {
	if f.stored != nil && f.stored.Nullable && e.isSo("is null: "+e.id(f)) {
		return symbol{}, false
	}
	return defaultSymbol(f.next, value), true
}

func (e evaluator) valueIf(there bool, f *objectField) (symbol, bool) {
	if !there {
		return symbol{}, false
	}
	if n := e.node(f); n != nil && n.Step == schema.MapValue && n.Nullable {
		return e.valueOrNull(f), true
	}
	return e.valueOf(f), true
}

func keyOf(n *schema.Node, name string) *schema.Node {
	if n == nil {
		return nil
	}
	return n.Key(name)
}

// isStored reports whether the stored object has a field, given that it has the parent.
func (e evaluator) isStored(parent, f *objectField) bool {
	if f.stored == nil && parent.stored != nil && parent.stored.Closed() {
		return false
	}
	if f.stored != nil && f.stored.Step == schema.Property && !f.stored.Optional() && !e.mayLackDefaults(f) && !e.isStatusSubresource(f) {
		return true
	}
	return e.isSo("has " + e.id(f))
}

// isStatusSubresource reports whether a create drops the field, even if it has a default.
func (e evaluator) isStatusSubresource(f *objectField) bool {
	n := e.node(f)
	return n != nil && n.Name == "status" && n.Parent.Step == schema.Root && (e.upgrade.old.HasStatus() || e.upgrade.next.HasStatus())
}

// valueOrNull returns an item of a list or map that may be null, of which nothing can be assumed.
func (e evaluator) valueOrNull(f *objectField) symbol { return symbol{name: e.valueName(f)} }

func (e evaluator) valueName(f *objectField) string {
	if e.upgraded && e.upgrade.holdsAltered[f.next] {
		return e.id(f) + " as altered"
	}
	return e.id(f)
}

// valueOf returns the value of a field that is there, with all that its schema says about it.
func (e evaluator) valueOf(f *objectField) symbol {
	value := symbol{kind: opaqueValue, name: e.valueName(f), field: f}
	n := e.node(f)
	if n == nil {
		return value
	}
	if n.Name == "apiVersion" && n.Parent.Step == schema.Root {
		return scalarSymbol(e.version().APIVersion())
	}
	isScalar := n.Type != "object" && n.Type != "array"
	if e.upgraded && isScalar && e.upgrade.alterations[n].Kind == Retyped {
		value.field = &objectField{path: f.path, next: f.next, inOldSelf: f.inOldSelf}
	}
	// Validation takes standard base64, and rules decode the URL alphabet.
	if n.Limits.Format == "byte" && e.isSo("fails: "+value.name) {
		return failure
	}
	stored := value.field.stored
	switch cmp.Or(stored, n).Type {
	case "boolean":
		value.isBool = true
	case "string":
		value.isString = !HasOwnType(n)
	case "integer":
		value.whole = new(rangeOf(stored))
	}
	return value
}

func (e evaluator) version() *schema.Version {
	if e.upgraded {
		return e.upgrade.next
	}
	return e.upgrade.old
}

// rangeOf returns what an integer's bounds allow. The API server truncates a bound that it compares with a whole value.
func rangeOf(n *schema.Node) wholeRange {
	const largestExact = 1 << 53
	allowed := anyWhole
	if n == nil {
		return allowed
	}
	if bound := n.Limits.Minimum; bound != nil && math.Abs(*bound) < largestExact {
		allowed.least = int64(*bound)
		if n.Limits.ExclusiveMinimum {
			allowed.least++
		}
	}
	if bound := n.Limits.Maximum; bound != nil && math.Abs(*bound) < largestExact {
		allowed.most = int64(*bound)
		if n.Limits.ExclusiveMaximum {
			allowed.most--
		}
	}
	return allowed
}
