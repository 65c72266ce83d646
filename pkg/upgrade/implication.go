package upgrade

import (
	"math"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// The limits of the proof for one rule. Past them the rule goes to the replay.
const (
	mostWorlds    = 4096
	mostConstants = 256
)

// follows reports whether a new rule provably holds wherever the old schema and its rules at the same
// field did. Most new rules do: they are about new fields, or allow one more value.
//
// It looks for a counterexample in every world. A world settles only what the rules ask about: whether a
// field is there, how a string or number compares with the constants, and what each test of any other kind gives.
func (c comparer) follows(r *schema.Rule, old []*schema.Rule) bool {
	claim := c.builder.Analyze(r, celrule.Test(r))
	w := &world{schema: c.old.Root()}
	w.addConstants(claim.Root())
	var premises []*sample.Planner
	sourceBytes := len(r.Rule)
	for _, before := range old {
		// A rule with oldSelf held only on the writes on which it ran.
		if test := celrule.Test(before); test.Err == nil && (!test.UsesOldSelf || celrule.Test(r).UsesOldSelf && before.RunsWithoutOld() == r.RunsWithoutOld()) {
			premises, sourceBytes = append(premises, c.builder.Analyze(before, test)), sourceBytes+len(before.Rule)
			w.addConstants(premises[len(premises)-1].Root())
		}
	}
	if len(w.constants)+len(w.numbers) > mostConstants {
		return false
	}
	const bytesPerTrial = 400
	for i := 0; i < mostWorlds && c.builder.Spend(1+sourceBytes/bytesPerTrial); i++ {
		w.facts, w.asked = map[string]any{}, 0
		if !w.holds(claim, true) && !slices.ContainsFunc(premises, func(premise *sample.Planner) bool { return !w.holds(premise, false) }) {
			return false
		}
		if !w.advance() {
			return true
		}
	}
	return false
}

// world is one way in which a stored object may be. It makes each choice when a rule first asks.
type world struct {
	schema    *schema.Node
	constants []any
	numbers   []int64

	facts map[string]any
	// choices counts through all worlds, like the wheels of an odometer.
	choices []choice
	asked   int
}

type choice struct{ taken, of int }

// choose returns the fact of that name, which is one of the options.
func (w *world) choose(name string, options ...any) any {
	if fact, settled := w.facts[name]; settled {
		return fact
	}
	if w.asked == len(w.choices) {
		w.choices = append(w.choices, choice{of: len(options)})
	}
	w.facts[name] = options[w.choices[w.asked].taken]
	w.asked++
	return w.facts[name]
}

// advance moves on to the next world, and is false after the last.
func (w *world) advance() bool {
	for ; len(w.choices) > 0; w.choices = w.choices[:len(w.choices)-1] {
		last := &w.choices[len(w.choices)-1]
		if last.taken++; last.taken < last.of {
			return true
		}
	}
	return false
}

func (w *world) holds(a *sample.Planner, isClaim bool) bool {
	return abstraction{w, a, isClaim, nil}.eval(a.Root()) == true
}

func (w *world) addConstants(e ast.Expr) {
	if len(w.constants)+len(w.numbers) > mostConstants {
		return
	}
	if e.Kind() == ast.LiteralKind {
		switch constant := celsyntax.Constant(e).(type) {
		case string:
			if !slices.Contains(w.constants, any(constant)) {
				w.constants = append(w.constants, constant)
			}
		case int64:
			if !slices.Contains(w.numbers, constant) {
				w.numbers = append(w.numbers, constant)
			}
		}
	}
	for _, part := range celsyntax.Parts(e) {
		w.addConstants(part)
	}
}

// has settles whether the field of that name is there, given that its parent is.
func (w *world) has(name string, n *schema.Node) bool {
	before, holder := w.schema.Counterpart(n), w.schema.Counterpart(n.Parent)
	switch {
	case before != nil && before.Step == schema.Property && !before.Optional():
		return true
	case holder != nil && isAbsent(holder, n):
		return false
	default:
		return w.choose("has "+name, true, false) == true
	}
}

// number settles a whole number, as far as comparing it with the rules' constants can tell. n is its field, or nil.
func (w *world) number(name string, n *schema.Node, canFail bool) any {
	name = "number " + name
	if fact, settled := w.facts[name]; settled {
		return fact
	}
	edges := slices.Clone(w.numbers)
	least, most := math.Inf(-1), math.Inf(1)
	if n != nil && n.Limits.Minimum != nil && math.Abs(*n.Limits.Minimum) < 1<<52 {
		least = math.Floor(*n.Limits.Minimum)
		edges = append(edges, int64(least))
	}
	if n != nil && n.Limits.Maximum != nil && math.Abs(*n.Limits.Maximum) < 1<<52 {
		most = math.Ceil(*n.Limits.Maximum)
		edges = append(edges, int64(most))
	}
	var options []any
	slices.Sort(edges)
	for _, edge := range edges {
		for _, near := range []int64{edge - 1, edge, edge + 1} {
			if float64(near) >= least && float64(near) <= most && !slices.Contains(options[max(len(options)-3, 0):], any(near)) {
				options = append(options, near)
			}
		}
	}
	if canFail || len(options) == 0 {
		options = append(options, failed)
	}
	return w.choose(name, options...)
}

// valueOf settles the value of a field that is there, as far as rules can tell values apart.
func (w *world) valueOf(name string, n *schema.Node) any {
	before := w.schema.Counterpart(n)
	switch {
	case before == nil || before.Type != n.Type || before.Nullable || n.Limits.Format != "" || n.HasDefault() != before.HasDefault():
		return unknown
	case n.Type == "boolean":
		return w.choose(name, true, false)
	case n.Type == "string":
		allowed := slices.DeleteFunc(slices.Clone(w.constants), func(constant any) bool { return !before.Allows(constant) })
		if enum := schema.EnumValues(before.Limits.Enum); len(allowed) == 0 || len(enum) == 0 || slices.ContainsFunc(enum, func(value any) bool {
			s, _ := value.(string)
			return !slices.Contains(allowed, any(s))
		}) {
			allowed = append(allowed, otherString)
		}
		return w.choose(name, allowed...)
	default:
		return unknown
	}
}

// isAbsent reports whether no stored value of old has the property, nor gets it by a default.
func isAbsent(old, property *schema.Node) bool {
	return property != nil && !property.HasDefault() && old.Property(property.Name) == nil && old.Closed()
}
