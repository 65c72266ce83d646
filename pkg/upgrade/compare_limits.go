package upgrade

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func isEmptyLimits(n *schema.Node) bool { return reflect.ValueOf(*n.Limits).IsZero() }

func (c comparer) compareLimits(old, next *schema.Node) {
	// Some formats change the type that a rule sees.
	if old.Limits.Format != next.Limits.Format && old.Type == "string" && c.isReadByRule(next) &&
		slices.ContainsFunc([]string{"byte", "date", "date-time", "duration"}, func(f string) bool { return f == old.Limits.Format || f == next.Limits.Format }) {
		c.add(next, "format", invalidates, "changes its format from %q to %q", old.Limits.Format, next.Limits.Format)
	}
	if isEmptyLimits(next) || reflect.DeepEqual(old.Limits, next.Limits) && old.Type == next.Type && len(next.Limits.Required) == 0 {
		return
	}
	// With an enum every old value can be tried, which settles all other keywords. Not so for numbers:
	// the API server takes 1.5 for a listed 1.
	if len(old.Limits.Enum) > 0 && (old.Type == "string" || old.Type == "integer" || old.Type == "boolean") {
		listed := map[string]bool{}
		for _, value := range next.Limits.Enum {
			listed[text.ShowWhole(value.Object)] = true
		}
		lost := slices.DeleteFunc(schema.EnumValues(old.Limits.Enum), func(value any) bool {
			stays := (len(listed) == 0 || listed[text.ShowWhole(value)]) && len(next.ViolationsOfListed(value)) == 0
			return stays || len(old.ViolationsOfListed(value)) > 0
		})
		c.addLostValues(next, lost)
		return
	}
	c.compareEnums(old, next)
	c.compareRequired(old, next)
	c.compareSizes(old, next)
	c.compareRanges(old, next)
	c.compareText(old, next)
	c.compareJunctors(old, next)
}

func (c comparer) addLostValues(n *schema.Node, lost []any) {
	var names []string
	for _, value := range lost {
		names = append(names, text.Show(value))
	}
	if len(lost) > 0 {
		c.add(n, "enum", invalidates, "no longer allows %s", text.List(names)).detail = text.ShowWhole(lost)
	}
}

func (c comparer) compareEnums(old, next *schema.Node) {
	allowed := schema.EnumValues(next.Limits.Enum)
	switch {
	case len(allowed) == 0:
	case len(old.Limits.Enum) == 0:
		c.add(next, "enum", invalidates, "is now limited to %s", text.Show(allowed)).detail = text.ShowWhole(allowed)
	default:
		c.addLostValues(next, slices.DeleteFunc(schema.EnumValues(old.Limits.Enum), func(value any) bool {
			return slices.ContainsFunc(allowed, func(other any) bool { return jsonvalue.Equal(value, other) })
		}))
	}
}

func (c comparer) compareRequired(old, next *schema.Node) {
	for _, name := range next.Limits.Required {
		child, before := next.Property(name), old.Property(name)
		wasThere := slices.Contains(old.Limits.Required, name) || before != nil && (before.HasDefault() || !before.Optional())
		if wasThere || child != nil && child.HasDefault() {
			continue
		}
		found := c.add(next, "required", invalidates, "now requires %s", name)
		found.field = fieldpath.Join(next.Field(), name)
	}
}

func (c comparer) compareSizes(old, next *schema.Node) {
	for _, keywords := range schema.SizeKeywords {
		if keywords != old.Sized() && !isAny(old) {
			continue
		}
		least, most := old.SizeRange()
		if keywords != old.Sized() {
			least, most = 0, schema.Unlimited
		}
		switch {
		case old.Type == "object":
			least = max(least, int64(len(slices.Compact(slices.Sorted(slices.Values(old.Limits.Required))))))
		case old.Type == "string" && !old.Allows(""):
			least = max(least, 1)
		}
		if old.Closed() && !old.IsResource() {
			most = min(most, int64(len(old.Children)))
		}
		if limit := schema.SizeLimit(next.Limits, keywords[0]); limit != nil && *limit > least {
			addBound(c, next, keywords[0], "raises", schema.SizeLimit(old.Limits, keywords[0]), *limit)
		}
		if limit := schema.SizeLimit(next.Limits, keywords[1]); limit != nil && *limit < most {
			addBound(c, next, keywords[1], "lowers", schema.SizeLimit(old.Limits, keywords[1]), *limit)
		}
	}
}

func addBound[T comparable](c comparer, n *schema.Node, keyword, verb string, before *T, after T) {
	switch {
	case before == nil:
		c.add(n, keyword, invalidates, "gets %s: %s", keyword, text.Show(after))
	case *before == after:
		c.add(n, keyword, invalidates, "now excludes its %s %s", keyword, text.Show(after))
	default:
		c.add(n, keyword, invalidates, "%s its %s from %s to %s", verb, keyword, text.Show(before), text.Show(after))
	}
}

// lowest returns the least value that a lower bound allows, as a bound and whether that itself is excluded.
func lowest(n *schema.Node, bound float64, exclusive bool) (float64, bool) {
	if n.Type == "integer" && exclusive && bound == math.Trunc(bound) && math.Abs(bound) < 1<<52 {
		return bound + 1, false
	}
	return bound, exclusive
}

// rises reports whether a lower bound is tighter than before. sign is -1 to ask the same of an upper one.
func rises(old *schema.Node, sign float64, before *float64, wasExclusive bool, after *float64, isExclusive bool) bool {
	if after == nil || before == nil {
		return after != nil
	}
	was, wasExclusive := lowest(old, sign**before, wasExclusive)
	is, isExclusive := lowest(old, sign**after, isExclusive)
	return is > was || is == was && isExclusive && !wasExclusive
}

func (c comparer) compareRanges(old, next *schema.Node) {
	if old.Type != "integer" && old.Type != "number" && old.Type != "" {
		return
	}
	before, after := old.Limits, next.Limits
	if rises(old, 1, before.Minimum, before.ExclusiveMinimum, after.Minimum, after.ExclusiveMinimum) {
		addBound(c, next, "minimum", "raises", before.Minimum, *after.Minimum)
	}
	if rises(old, -1, before.Maximum, before.ExclusiveMaximum, after.Maximum, after.ExclusiveMaximum) {
		addBound(c, next, "maximum", "lowers", before.Maximum, *after.Maximum)
	}
	if step := after.MultipleOf; step != nil && (before.MultipleOf == nil || math.Mod(*before.MultipleOf, *step) != 0) {
		addBound(c, next, "multipleOf", "changes", before.MultipleOf, *step)
	}
	fitsInt32 := before.Minimum != nil && *before.Minimum >= math.MinInt32 && before.Maximum != nil && *before.Maximum <= math.MaxInt32
	narrow := next.Type == "integer" && after.Format == "int32" || next.Type == "number" && after.Format == "float"
	if narrow && before.Format != after.Format && !fitsInt32 && c.next.CRD.Release >= schema.RangeCheckRelease {
		c.add(next, "format", invalidates, "is now limited to the range of %s", after.Format)
	}
	if keyword, bound := next.BoundOutOfRange(); keyword != "" && !reflect.DeepEqual(before, after) {
		c.add(next, "format", invalidates, "has a %s of %s that does not fit its type", keyword, text.Show(bound))
	}
}

func (c comparer) compareText(old, next *schema.Node) {
	if old.Type != "string" && old.Type != "" {
		return
	}
	before, after := old.Limits, next.Limits
	switch {
	case after.Pattern == "" || c.alwaysMatches(old, after.Pattern):
	case before.Pattern == "":
		c.add(next, "pattern", invalidates, "gets the pattern %s", text.Shorten(after.Pattern)).detail = after.Pattern
	default:
		c.add(next, "pattern", invalidates, "changes its pattern to %s", text.Shorten(after.Pattern)).detail = before.Pattern + after.Pattern
	}
	sameFormat := strings.ReplaceAll(before.Format, "-", "") == strings.ReplaceAll(after.Format, "-", "")
	if after.Format != "" && !sameFormat && after.Format != "password" && c.next.CRD.Release.KnowsFormat("string", after.Format) {
		c.add(next, "format", invalidates, "must now have the format %s", after.Format)
	}
}

// alwaysMatches reports whether every string that a field allowed provably matches a pattern.
func (c comparer) alwaysMatches(old *schema.Node, source string) bool {
	least, _ := old.SizeRange()
	counterexamples := pattern.Language{Except: source, Least: int(min(least, 1)), Most: math.MaxInt}
	for _, limits := range old.Conjuncts() {
		if limits.Pattern == source {
			return true
		}
		if limits.Pattern != "" {
			counterexamples.Patterns = append(counterexamples.Patterns, limits.Pattern)
		}
	}
	_, result := c.builder.Shortest(counterexamples)
	return result == pattern.Empty
}
