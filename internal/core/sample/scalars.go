package sample

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// formatted holds a valid value for each string format, by its name without hyphens.
var formatted = map[string]string{
	"bsonobjectid": "0123456789abcdef01234567",
	"byte":         "YQ==",
	"cidr":         "192.0.2.0/24",
	"creditcard":   "4111111111111111",
	"date":         "2020-01-01",
	"datetime":     "2020-01-01T00:00:00Z",
	"duration":     "1s",
	"email":        "a@example.com",
	"hexcolor":     "#000000",
	"hostname":     "example.com",
	"ipv4":         "192.0.2.1",
	"ipv6":         "2001:db8::1",
	"isbn":         "0000000000",
	"isbn10":       "0000000000",
	"isbn13":       "0000000000000",
	"mac":          "00:00:5e:00:53:01",
	"rgbcolor":     "rgb(0,0,0)",
	"ssn":          "000-00-0000",
	"uri":          "https://example.com",
	"uuid":         "00000000-0000-4000-8000-000000000000",
	"uuid3":        "00000000-0000-3000-8000-000000000000",
	"uuid4":        "00000000-0000-4000-8000-000000000000",
	"uuid5":        "00000000-0000-5000-8000-000000000000",
}

// inFormat returns a valid value of a string format. Like the API server, it ignores the hyphens in the format's name.
func inFormat(format string) (string, bool) {
	s, found := formatted[strings.ReplaceAll(format, "-", "")]
	return s, found
}

// parsable are strings that the parsers of CEL's libraries take.
var parsable = []any{
	"1", "1s", "1h", "1.0.0", "1Ti", "10.0.0.1", "10.0.0.0/8",
	formatted["uri"], formatted["ipv4"], formatted["ipv6"], formatted["cidr"], formatted["datetime"],
}

// scalar returns the first candidate that n allows, or else the first.
func (b *Builder) scalar(n *schema.Node) (first any) {
	for candidate := range b.candidates(n) {
		if allows(n, candidate) {
			return candidate
		}
		if first == nil {
			first = candidate
		}
		b.Spend(len(n.Limits.Enum) / mostElements)
		if b.Exhausted() {
			break
		}
	}
	if first == nil {
		return "a"
	}
	return first
}

func isObjectName(n *schema.Node) bool {
	return n.Name == "name" && n.Parent.IsObjectMeta() && n.Parent.Parent.Step == schema.Root
}

func allows(n *schema.Node, value any) bool {
	name, _ := value.(string)
	if value == nil || !n.Allows(value) || n.BrokenFromAbove(value) != "" {
		return false
	}
	return !isObjectName(n) || len(validation.IsDNS1123Subdomain(name)) == 0
}

func (b *Builder) candidates(n *schema.Node) iter.Seq[any] {
	return func(yield func(any) bool) {
		var values []any
		for _, limits := range n.Constraints() {
			values = append(values, schema.EnumValues(limits.Enum)...)
		}
		closed, text := len(values) > 0, n.Type == "string" || n.Type == ""
		if n.Type == "boolean" {
			values = append(values, false, true)
		}
		if text {
			values = append(values, plainStrings(n)...)
		}
		if n.Type == "integer" || n.Type == "number" || n.XIntOrString {
			values = append(values, numbers(n)...)
		}
		for _, value := range values {
			if !yield(value) {
				return
			}
		}
		if text && !closed {
			if s, found := b.matching(n, leastSize(n)); found {
				yield(s)
			}
		}
	}
}

func plainStrings(n *schema.Node) []any {
	for _, limits := range n.Constraints() {
		if s, found := inFormat(limits.Format); found {
			return append([]any{s}, parsable...)
		}
	}
	least := leastSize(n)
	plain := []any{strings.Repeat("a", max(least, 1)), strings.Repeat("1", max(least, 1))}
	if isObjectName(n) {
		return append([]any{"sample"}, plain...)
	}
	// A format may also be one alternative of an anyOf or oneOf.
	for _, branch := range branches(n.Limits) {
		if s, found := inFormat(branch.Format); found {
			plain = append(plain, s)
		}
	}
	return slices.Concat(plain, parsable, []any{""})
}

func numbers(n *schema.Node) []any {
	near := []float64{1, 0}
	for _, limits := range n.Constraints() {
		for _, bound := range []*float64{limits.Minimum, limits.Maximum} {
			if bound != nil {
				near = append(near, *bound, math.Ceil(*bound), math.Floor(*bound)+1, math.Ceil(*bound)-1)
			}
		}
		if limits.Minimum != nil && limits.Maximum != nil {
			near = append(near, *limits.Minimum/2+*limits.Maximum/2)
		}
	}
	if step := n.Limits.MultipleOf; step != nil && *step > 0 {
		for _, value := range near {
			near = append(near, math.Ceil(value / *step)**step, math.Floor(value / *step)**step)
		}
	}
	var values []any
	for _, value := range near {
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			values = append(values, int64(value))
		} else if n.Type == "number" && !math.IsInf(value, 0) {
			values = append(values, value)
		}
	}
	return values
}

// matching searches for a string of at least that length that meets n's patterns.
func (b *Builder) matching(n *schema.Node, least int, also ...string) (string, bool) {
	language := pattern.Language{Least: least, Most: mostElements}
	if isObjectName(n) {
		language = pattern.ObjectNames(least, mostElements)
	}
	for _, limits := range n.Constraints() {
		if limits.Pattern != "" {
			language.Patterns = append(language.Patterns, limits.Pattern)
		}
	}
	language.Patterns = append(language.Patterns, also...)
	s, result := b.Shortest(language)
	return s, result == pattern.Found
}

func (b *Builder) stringOfLength(n *schema.Node, size int) any {
	for _, filler := range []string{"a", "1"} {
		if s := strings.Repeat(filler, size); allows(n, s) {
			return s
		}
	}
	if s, found := b.matching(n, size); found {
		return s
	}
	return strings.Repeat("a", size)
}

// scalarVariant returns the i-th value after base that n allows, or base.
func scalarVariant(n *schema.Node, base any, i int) any {
	for _, limits := range n.Constraints() {
		if len(limits.Enum) == 0 {
			continue
		}
		start := slices.IndexFunc(limits.Enum, func(listed structuralschema.JSON) bool { return jsonvalue.Equal(listed.Object, base) })
		if value := limits.Enum[(max(start, 0)+i)%len(limits.Enum)].Object; allows(n, value) {
			return value
		}
		return base
	}
	for _, candidate := range shifted(n, base, i) {
		if allows(n, candidate) {
			return candidate
		}
	}
	return base
}

func shifted(n *schema.Node, base any, i int) []any {
	step := 1.0
	if n.Limits.MultipleOf != nil {
		step = *n.Limits.MultipleOf
	}
	switch v := base.(type) {
	case bool:
		return []any{v != (i%2 == 1)}
	case int64:
		distance := int64(i) * int64(math.Ceil(step))
		return []any{v + distance, v - distance, float64(v) + 1/float64(i+1), float64(v) - 1/float64(i+1)}
	case float64:
		return []any{v + float64(i)*step, v - float64(i)*step, v + 1e-3*float64(i)}
	case string:
		day := time.Date(2020, time.January, 1+i, 0, 0, 0, 0, time.UTC)
		var values []any
		for _, mark := range []string{letters(i), strconv.Itoa(i + 1), strings.ToUpper(letters(i))} {
			if len(mark) <= len(v) {
				values = append(values, v[:len(v)-len(mark)]+mark, mark+v[len(mark):])
			}
			values = append(values, v+mark, mark+v)
		}
		values = append(values, day.Format(time.DateOnly), day.Format(time.RFC3339), fmt.Sprintf("10.0.%d.%d", i/256, i%256))
		return slices.DeleteFunc(values, func(s any) bool { return s == base })
	default:
		return nil
	}
}

// letters counts a, b, ... z, ba, bb.
func letters(i int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	if i < len(alphabet) {
		return alphabet[i : i+1]
	}
	return letters(i/len(alphabet)) + letters(i%len(alphabet))
}

// Number returns a whole number for an int-or-string field, one that it allows if there is any.
func (b *Builder) Number(n *schema.Node) any { return firstOfType[int64](b, n, 1) }

// Text returns a string for an int-or-string field, one that it allows if there is any.
func (b *Builder) Text(n *schema.Node) any { return firstOfType(b, n, "1") }

func firstOfType[T any](b *Builder, n *schema.Node, fallback T) any {
	if allows(n, fallback) {
		return fallback
	}
	for candidate := range b.candidates(n) {
		if _, ok := candidate.(T); ok && allows(n, candidate) {
			return candidate
		}
	}
	return fallback
}
