package upgrade

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/core/token"
)

// causeOf identifies a change by its keyword and a digest of its values, which may be whole schemas. The plain
// values follow. They tell a reader of a baseline which change it is, and match it to an entry in format 1.
func causeOf(c *schemadiff.Change) []any {
	return append([]any{c.Keyword, token.Digest(c.Old, c.New)}, plainValues(c)...)
}

func plainValues(c *schemadiff.Change) []any {
	var values []any
	switch c.Keyword {
	case "enum":
		before, _ := c.Old.([]any)
		after, _ := c.New.([]any)
		if len(before) == 0 {
			return after
		}
		kept := map[string]bool{}
		for _, value := range after {
			kept[text.ShowWhole(value)] = true
		}
		values = slices.DeleteFunc(slices.Clone(before), func(value any) bool { return kept[text.ShowWhole(value)] })
	case schema.RuleKeyword:
		if source, isRule := keyOf(c.New, "rule").(string); isRule {
			values = []any{text.OneLine(source)}
		}
	case "type", schema.ListTypeKeyword:
		if keyOf(c.Old, "type") != keyOf(c.New, "type") {
			values = []any{keyOf(c.New, "type")}
		}
	case "minimum", "maximum":
		values = []any{keyOf(c.New, "limit")}
	case "default":
		values = []any{c.Old, c.New}
	case "shortNames", "categories", "singular", "listKind":
		values = []any{c.Old}
	case "pattern", "format", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		if _, isSchema := c.New.(map[string]any); !isSchema {
			values = []any{c.New}
		}
	}
	return slices.DeleteFunc(values, func(value any) bool { return value == nil })
}

// keyOf returns one key of a value that is a map, or nil.
func keyOf(value any, key string) any {
	object, _ := value.(map[string]any)
	return object[key]
}
