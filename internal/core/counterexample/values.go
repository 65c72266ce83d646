package counterexample

import (
	"math"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// valuesAtTheEdge returns values that lie just outside what the changed keyword allows. The old schema may refuse them too.
func (s *search) valuesAtTheEdge(field *schema.Node) []any {
	next := s.to.Root().Counterpart(field)
	if next == nil {
		return s.valuesThatSaySomething(field)
	}
	switch keyword := s.change.Keyword; keyword {
	case "enum":
		return slices.DeleteFunc(append(schema.EnumValues(field.Limits.Enum), s.old.OddScalars(field)...), next.Allows)
	case "minimum", "maximum", "multipleOf":
		return numbersNear(next.Limits.Minimum, next.Limits.Maximum, next.Limits.MultipleOf, field.Limits.Minimum, field.Limits.Maximum, field.Limits.MultipleOf)
	case "minLength", "minItems", "minProperties":
		least, _ := field.SizeRange()
		return s.valuesOfSize(field, least, *schema.SizeLimit(next.Limits, keyword)-1)
	case "maxLength", "maxItems", "maxProperties":
		return s.valuesOfSize(field, *schema.SizeLimit(next.Limits, keyword)+1)
	case "pattern":
		return append(s.stringMatching(field, next.Limits.Pattern, 0), s.old.OddScalars(field)...)
	case "nullable":
		return []any{nil}
	case schema.ListTypeKeyword:
		return s.listsWithDuplicates(field)
	default:
		return s.old.OddScalars(field)
	}
}

// valuesThatSaySomething returns values of a field that is removed, whose loss is more than that of a default.
func (s *search) valuesThatSaySomething(field *schema.Node) []any {
	return slices.DeleteFunc(s.old.Alternatives(field), func(value any) bool {
		return jsonvalue.IsEmpty(value) || jsonvalue.Equal(value, field.Default.Object)
	})
}

func numbersNear(limits ...*float64) (numbers []any) {
	for _, limit := range limits {
		if limit == nil {
			continue
		}
		for _, near := range []float64{*limit - 1, *limit + 1, *limit, *limit - 0.5, *limit + 0.5, *limit * 2, *limit * 3} {
			if near == math.Trunc(near) && math.Abs(near) < math.MaxInt64 {
				numbers = append(numbers, int64(near))
			} else {
				numbers = append(numbers, near)
			}
		}
	}
	return numbers
}

// longestWitness keeps a witness well within what etcd stores.
const longestWitness = 1 << 19

func (s *search) valuesOfSize(field *schema.Node, sizes ...int64) (values []any) {
	for _, size := range sizes {
		if size > longestWitness {
			continue
		}
		if field.Type != "array" && field.Type != "object" {
			values = append(values, strings.Repeat("a", int(size)), strings.Repeat("1", int(size)))
		}
		if shortest, isText := s.old.Minimal(field).(string); isText && shortest != "" && len(shortest) < int(size) {
			values = append(values, shortest+strings.Repeat(shortest[len(shortest)-1:], int(size)-len(shortest)))
		}
		values = append(values, s.old.Apply(field, s.old.Minimal(field), sample.Plan{{Node: field, Op: sample.Resize, Size: int(size)}}))
		if grown, fits := s.old.Grow(field, s.old.Minimal(field), sample.Growth{Sizes: schema.Bounds{field: size}}); fits {
			values = append(values, grown)
		}
	}
	return values
}

// stringMatching returns a string, if there is one, that the field allows and that does not match a pattern.
func (s *search) stringMatching(field *schema.Node, except string, shortest int64) []any {
	least, most := field.SizeRange()
	language := pattern.Language{Except: except, Least: int(min(max(least, shortest), longestWitness)), Most: int(min(most, longestWitness))}
	for _, limits := range field.Conjuncts() {
		if limits.Pattern != "" {
			language.Patterns = append(language.Patterns, limits.Pattern)
		}
	}
	found, result := s.old.Shortest(language)
	if result != pattern.Found {
		return nil
	}
	if found == "" && shortest == 0 {
		return append(s.stringMatching(field, except, 1), found) // A reader learns more from a string with something in it.
	}
	return []any{found}
}

// listsWithDuplicates returns lists of two items that are equal, or differ only in one of the old keys.
func (s *search) listsWithDuplicates(list *schema.Node) []any {
	if list.Item == nil {
		return nil
	}
	first := s.old.Minimal(list.Item)
	lists := []any{[]any{first, first}}
	for _, name := range list.XListMapKeys {
		key := list.Item.Property(name)
		for i := 0; key != nil && i < 2; i++ {
			second := s.old.Apply(list.Item, first, sample.Plan{{Node: key, Op: sample.Set, Value: s.old.Variant(key, i)}})
			lists = append(lists, []any{first, second})
		}
	}
	return lists
}
