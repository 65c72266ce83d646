package schema

import (
	"context"
	"slices"

	"github.com/go-openapi/swag/conv"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Violations returns every constraint at and below n that a value breaks, rules apart. It agrees with
// the API server's validators, which build a new validator for each value that they meet.
func (n *Node) Violations(value any) []Violation {
	return n.ViolationsContext(context.Background(), value)
}

// ViolationsContext is Violations, and stops early when the context ends. The caller must then discard the result.
func (n *Node) ViolationsContext(ctx context.Context, value any) []Violation {
	c := validator{done: ctx.Done()}
	c.visit(n, value)
	return SortViolations(c.found)
}

// Allows reports whether a value breaks no constraint at or below n, rules apart.
func (n *Node) Allows(value any) bool { return len(n.Violations(value)) == 0 }

// ViolationsOfListed is Violations for a value from one of n's enums. It does not look the value up in the
// node's own enum unless there is another, so that checking all values of a long enum stays linear.
func (n *Node) ViolationsOfListed(value any) []Violation {
	if len(n.Limits.AllOf) > 0 {
		return n.Violations(value)
	}
	limits := *n.Limits
	limits.Enum = nil
	var c validator
	c.visitWith(n, &limits, value)
	return SortViolations(c.found)
}

type validator struct {
	fieldpath.Trail
	done  <-chan struct{}
	found []Violation
}

func (c *validator) report(v Violation) {
	v.At = c.Pointer()
	if len(c.found) == cap(c.found) {
		c.found = slices.Grow(c.found, len(c.found)) // append would copy a long list four times as often.
	}
	c.found = append(c.found, v)
}

func (c *validator) visit(n *Node, value any) {
	select {
	case <-c.done:
	default:
		c.visitWith(n, n.Limits, value)
	}
}

func (c *validator) visitWith(n *Node, limits *structuralschema.ValueValidation, value any) {
	own := constraint{limits, n.Type, n.XIntOrString, n.Nullable, n.tree.release}
	own.check(value, func(keyword, key string) { c.report(Violation{Node: n, Keyword: keyword, Key: key}) })
	switch container := value.(type) {
	case map[string]any:
		c.visitObject(n, container)
	case []any:
		if hasDuplicates(n, container) {
			c.report(Violation{Node: n, Keyword: ListTypeKeyword})
		}
		for i := 0; n.Item != nil && i < len(container); i++ {
			c.PushIndex(i)
			c.visit(n.Item, container[i])
			c.Pop()
		}
	}
}

var embeddedResource = &structuralschema.Structural{Extensions: structuralschema.Extensions{XEmbeddedResource: true}}

func (c *validator) visitObject(n *Node, object map[string]any) {
	forbidsOthers := n.AdditionalProperties != nil && n.MapValue == nil && !n.AdditionalProperties.Bool
	for key, element := range object {
		switch below := n.Key(key); {
		case below != nil && !below.Implicit:
			c.PushKey(key)
			c.visit(below, element)
			c.Pop()
		case forbidsOthers:
			c.report(Violation{Node: n, Keyword: "additionalProperties", Key: key})
		}
	}
	if n.XEmbeddedResource && n.Step != Root {
		for _, err := range objectmeta.Validate(context.Background(), nil, object, embeddedResource, false) {
			c.report(Violation{Node: n, Keyword: EmbeddedKeyword, Key: err.Field, Err: err})
		}
	}
}

func hasDuplicates(n *Node, items []any) bool {
	if len(items) == 0 || n.ListType() == "atomic" {
		return false
	}
	// The API server reports an item of a keyed list that is no object along with the duplicates.
	if _, isObject := items[0].(map[string]any); len(items) == 1 && (isObject || n.ListType() == "set") {
		return false
	}
	list := &structuralschema.StructuralOrBool{Structural: &structuralschema.Structural{Extensions: n.Extensions}}
	return len(listtype.ValidateListSetsAndMaps(nil, &structuralschema.Structural{AdditionalProperties: list}, map[string]any{"": items})) > 0
}

// constraint is what one schema, or one branch of allOf, anyOf, oneOf or not, asks of the value itself.
type constraint struct {
	*structuralschema.ValueValidation
	typeName              string
	intOrString, nullable bool
	release               Release
}

// reportFunc is told of each keyword that a value breaks, with the property that is missing if there is one.
type reportFunc func(keyword, key string)

func (c constraint) check(value any, report reportFunc) {
	if !c.hasType(value) {
		report("type", "")
	}
	if len(c.Enum) > 0 && !inEnum(c.Enum, value) {
		report("enum", "")
	}
	switch v := value.(type) {
	case nil:
		return
	case string:
		c.checkString(v, report)
	case int64, float64:
		c.checkNumber(v, report)
	case []any:
		checkSize(len(v), c.MinItems, c.MaxItems, "minItems", "maxItems", report)
	case map[string]any:
		checkSize(len(v), c.MinProperties, c.MaxProperties, "minProperties", "maxProperties", report)
		for _, name := range c.Required {
			if _, found := v[name]; !found {
				report("required", name)
			}
		}
	}
	c.checkJunctors(value, report)
}

func (c constraint) hasType(value any) bool {
	if value == nil {
		return c.nullable || c.typeName == "" && !c.intOrString
	}
	// With a string format, the API server's type check takes any string or list and nothing else.
	formatted := c.hasStringFormat()
	if c.typeName == "" && !c.intOrString && !formatted {
		return true
	}
	switch v := value.(type) {
	case string:
		return c.typeName == "string" || c.intOrString || formatted
	case bool:
		return c.typeName == "boolean"
	case int64:
		return c.typeName == "integer" || c.typeName == "number" || c.intOrString
	case float64:
		return c.typeName == "number" || (c.typeName == "integer" || c.intOrString) && conv.IsFloat64AJSONInteger(v)
	case []any:
		return c.typeName == "array" || formatted && !c.intOrString
	default:
		return c.typeName == "object"
	}
}

func checkSize(size int, least, most *int64, leastKeyword, mostKeyword string, report reportFunc) {
	if least != nil && int64(size) < *least {
		report(leastKeyword, "")
	}
	if most != nil && int64(size) > *most {
		report(mostKeyword, "")
	}
}

func (c constraint) checkJunctors(value any, report reportFunc) {
	if c.count(c.AllOf, value) < len(c.AllOf) {
		report("allOf", "")
	}
	if len(c.AnyOf) > 0 && c.count(c.AnyOf, value) == 0 {
		report("anyOf", "")
	}
	if len(c.OneOf) > 0 && c.count(c.OneOf, value) != 1 {
		report("oneOf", "")
	}
	if c.Not != nil && c.meets(c.Not, value) {
		report("not", "")
	}
}

func (c constraint) count(branches []structuralschema.NestedValueValidation, value any) (met int) {
	for i := range branches {
		if c.meets(&branches[i], value) {
			met++
		}
	}
	return met
}

func (c constraint) meets(branch *structuralschema.NestedValueValidation, value any) bool {
	met := true
	nested := constraint{&branch.ValueValidation, branch.ForbiddenGenerics.Type, branch.ForbiddenExtensions.XIntOrString, false, c.release}
	nested.check(value, func(string, string) { met = false })
	switch container := value.(type) {
	case map[string]any:
		for name, property := range branch.Properties {
			element, found := container[name]
			met = met && (!found || c.meets(&property, element))
		}
	case []any:
		met = met && (branch.Items == nil || !slices.ContainsFunc(container, func(item any) bool { return !c.meets(branch.Items, item) }))
	}
	return met
}

// MeetsJunctors reports whether a value meets the node's allOf, anyOf, oneOf and not.
func (n *Node) MeetsJunctors(value any) bool {
	met := true
	constraint{ValueValidation: n.Limits, release: n.tree.release}.checkJunctors(value, func(string, string) { met = false })
	return met
}
