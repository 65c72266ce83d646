package schemadiff

import (
	"math"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// The API server compares a whole value with a bound or factor that it has truncated to an int64, and any
// other value with the bound as it is written. So a change has to loosen both ways to be safe.

// bound is a minimum or a maximum.
type bound struct {
	keyword   string
	limit     *float64
	exclusive bool
}

func minimumOf(n *schema.Node) bound {
	return bound{"minimum", n.Limits.Minimum, n.Limits.ExclusiveMinimum}
}

func maximumOf(n *schema.Node) bound {
	return bound{"maximum", n.Limits.Maximum, n.Limits.ExclusiveMaximum}
}

// height returns the limit so that a greater height is stricter, for a maximum too.
func (b bound) height() float64 {
	if b.keyword == "maximum" {
		return -*b.limit
	}
	return *b.limit
}

func (b bound) data() any {
	if b.limit == nil {
		return nil
	}
	return map[string]any{"limit": *b.limit, "exclusive": b.exclusive}
}

func (b bound) stricterForFractions(before bound) bool {
	return before.limit == nil || b.height() > before.height() || b.height() == before.height() && b.exclusive && !before.exclusive
}

func (b bound) stricterForWholes(before bound) bool {
	// A bound past the range of an int64 overflows, and may then refuse every whole value.
	const overflows, largestExact = 1 << 63, 1 << 53
	switch {
	case before.limit == nil, math.Abs(*b.limit) >= overflows && *b.limit != *before.limit:
		return true
	case math.Abs(*b.limit) >= largestExact || math.Abs(*before.limit) >= largestExact:
		return b.stricterForFractions(before)
	default:
		return b.wholeHeight() > before.wholeHeight()
	}
}

func (b bound) wholeHeight() float64 {
	if b.exclusive {
		return math.Trunc(b.height()) + 1
	}
	return math.Trunc(b.height())
}

func holdsFractions(n *schema.Node) bool { return n.Type == "number" || isUntyped(n) }

func holdsNumbers(n *schema.Node) bool {
	return holdsFractions(n) || n.Type == "integer" || n.XIntOrString
}

func (c *comparison) compareNumbers(old, next *schema.Node) {
	c.compareBounds(old, next, minimumOf(old), minimumOf(next), "raises")
	c.compareBounds(old, next, maximumOf(old), maximumOf(next), "lowers")
	c.compareFactors(old, next)

	keyword, limit := next.BoundOutOfRange()
	alreadyBroken, _ := old.BoundOutOfRange()
	if keyword != "" && alreadyBroken == "" {
		change := Change{Keyword: keyword, Old: schemaData(c.old, old), New: schemaData(c.next, next)}
		change.Effects = invalidatesIf(next.Release().Has(schema.NumberRanges))
		c.add(next, change, "has a %s of %s that does not fit its type", keyword, text.Show(limit))
	}
}

func (c *comparison) compareBounds(old, next *schema.Node, before, after bound, verb string) {
	if after.limit == nil {
		return
	}
	isStricter := after.stricterForWholes(before) || holdsFractions(old) && after.stricterForFractions(before)
	if !isStricter {
		return
	}
	if !after.stricterForFractions(before) {
		verb = "changes"
	}
	c.tighten(old, next, Change{Keyword: after.keyword, Old: before.data(), New: after.data()}, holdsNumbers(old),
		"%s", describeBound(after.keyword, verb, before.limit, *after.limit))
}

func (c *comparison) compareFactors(old, next *schema.Node) {
	before, after := old.Limits.MultipleOf, next.Limits.MultipleOf
	if after == nil || before != nil && *before == *after {
		return
	}
	divides := before != nil && *before > 0 && *after > 0 && math.Mod(*before, *after) == 0
	if divides && *after == math.Trunc(*after) {
		return
	}
	// A factor below one refuses every whole value, so between two such only fractions are left to keep.
	isImplied := divides && *before < 1 || *after == 1 && !holdsFractions(old) || !holdsNumbers(old)
	c.tighten(old, next, Change{Keyword: "multipleOf", Old: asJSON(before), New: *after}, !isImplied,
		"%s", describeBound("multipleOf", "changes", before, *after))
}

// fitsFormat reports whether every number that the old schema allowed is in the range of the new format.
func fitsFormat(old, next *schema.Node) bool {
	if !holdsNumbers(old) || !next.Release().Has(schema.NumberRanges) {
		return true
	}
	within := func(least, most float64) bool {
		limits := old.Limits
		return limits.Minimum != nil && *limits.Minimum >= least && limits.Maximum != nil && *limits.Maximum <= most
	}
	switch {
	case next.Type == "integer" && next.Limits.Format == "int32":
		return within(math.MinInt32, math.MaxInt32)
	case next.Type == "number" && next.Limits.Format == "float":
		return old.Type == "integer" || within(-math.MaxFloat32, math.MaxFloat32)
	default:
		return true
	}
}
