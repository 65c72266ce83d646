package rules

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/sample"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// proposeGuards tests for every field, key or item that an expression reads and may lack. It only adds text, and
// the expression gives the same result wherever it gave one.
func proposeGuards(f pass.Fault) []patch.Proposal {
	r, key := f.Rule(), f.At[len(f.At)-1]
	if r == nil || !slices.ContainsFunc([]*hazardKind{missingField, missingKey, shortList}, func(kind *hazardKind) bool { return kind.causes(f) }) {
		return nil
	}
	expression := celrule.Test(r)
	if key == messageKey {
		expression = celrule.Message(r)
	}
	guarded := pass.Memo(f.Pass, guardedKey{r, key}, func() string {
		b := f.Pass.Builder(f.In)
		return guardReads(b, b.Analyze(r, expression))
	})
	if guarded == f.Value() {
		return nil
	}
	return []patch.Proposal{{
		Description: "change the " + key + " to `" + text.OneLine(guarded) + "`",
		Edits:       []patch.Edit{{At: f.At, Value: guarded}},
		Otherwise:   "make " + f.Node.Label() + " required, or rewrite the " + key,
	}}
}

type guardedKey struct {
	rule *schema.Rule
	key  string
}

// causes reports whether a finding is of this kind.
func (kind *hazardKind) causes(f pass.Fault) bool {
	return strings.HasPrefix(f.Cause, "["+text.Show(kind.tag))
}

// guard is the tests that go in front of one part of an expression.
type guard struct {
	part ast.Expr
	// The part counts as true if a test in lenient fails, and else as false if one in strict does.
	lenient, strict []string
	// fallback is set for a part that is no condition. It is then the value to use if a test in strict fails.
	fallback string
}

type guardWriter struct {
	*sample.Planner
	spans   *celsyntax.Spans
	parents map[int64]ast.Expr
	guards  []*guard
}

func guardReads(b *pass.Builder, a *sample.Planner) string {
	w := guardWriter{Planner: a, spans: a.Spans(), parents: map[int64]ast.Expr{}}
	w.noteParents(a.Root())
	for _, h := range hazardsOf(b, a) {
		test := w.testFor(h)
		isTested := slices.ContainsFunc(h.reached, func(c celsyntax.Condition) bool { return w.ensures(c, test) })
		if test != "" && !isTested && slices.ContainsFunc(h.plans(a), func(plan sample.Plan) bool { return h.failsAlone(b, a, plan) }) {
			w.add(h.part, test)
		}
	}
	// Where two guards start together, the outer comes first. Hazards are listed from the inside out.
	var openings, closings []patch.Splice
	for _, g := range w.guards {
		opening, closing := w.splices(g)
		openings, closings = slices.Insert(openings, 0, opening), append(closings, closing)
	}
	return patch.Spliced(w.spans.Source, append(closings, openings...))
}

func (w *guardWriter) noteParents(e ast.Expr) {
	for _, part := range celsyntax.Parts(e) {
		w.parents[part.ID()] = e
		w.noteParents(part)
	}
}

// testFor returns the condition under which a hazard's read succeeds, or nothing if it is of another kind.
func (w *guardWriter) testFor(h hazard) string {
	operands := celsyntax.Parts(h.part)
	switch {
	case h.kind != missingField && h.kind != missingKey && h.kind != shortList:
		return ""
	case h.part.Kind() == ast.SelectKind:
		return "has(" + w.spans.Text(h.part) + ")"
	case h.kind == shortList:
		return "size(" + w.spans.Text(operands[0]) + ") > " + w.spans.Text(operands[1])
	default:
		return w.spans.Text(operands[1]) + " in " + w.spans.Text(operands[0])
	}
}

// ensures reports whether, with the guards so far, a condition is met only if a test passes.
func (w *guardWriter) ensures(c celsyntax.Condition, test string) bool {
	operands := celsyntax.Parts(c.Expr)
	switch name := c.Expr.AsCall().FunctionName(); {
	case name == operators.LogicalNot:
		return w.ensures(celsyntax.Condition{Expr: operands[0], Want: !c.Want}, test)
	case name == operators.LogicalAnd && c.Want, name == operators.LogicalOr && !c.Want:
		return slices.ContainsFunc(operands, func(e ast.Expr) bool { return w.ensures(celsyntax.Condition{Expr: e, Want: c.Want}, test) })
	}
	return slices.ContainsFunc(w.guards, func(g *guard) bool {
		if g.part.ID() != c.Expr.ID() || g.fallback != "" {
			return false
		}
		if c.Want {
			return len(g.lenient) == 0 && slices.Contains(g.strict, test)
		}
		return slices.Contains(g.lenient, test)
	})
}

// add puts a test in front of the smallest condition that always makes the read, or else gives the read a fallback.
func (w *guardWriter) add(read ast.Expr, test string) {
	condition := w.conditionAround(read)
	if condition == nil {
		w.addFallback(read, test)
		return
	}
	g := w.guardOf(condition)
	switch {
	case slices.Contains(g.lenient, test) || slices.Contains(g.strict, test):
	case w.holdsWithout(condition, read):
		g.lenient = append(g.lenient, test)
	default:
		g.strict = append(g.strict, test)
	}
}

func (w *guardWriter) guardOf(part ast.Expr) *guard {
	i := slices.IndexFunc(w.guards, func(g *guard) bool { return g.part.ID() == part.ID() })
	if i < 0 {
		i, w.guards = len(w.guards), append(w.guards, &guard{part: part})
	}
	return w.guards[i]
}

func (w *guardWriter) conditionAround(e ast.Expr) ast.Expr {
	for !w.IsBool(e) {
		parent := w.parents[e.ID()]
		if parent == nil || !slices.Contains(celsyntax.StrictParts(parent), e) {
			return nil
		}
		e = parent
	}
	return e
}

func (w *guardWriter) addFallback(read ast.Expr, test string) {
	for parent := w.parents[read.ID()]; parent != nil && parent.Kind() == ast.SelectKind; parent = w.parents[read.ID()] {
		read = parent
	}
	ref, _ := w.Ref(read)
	if ref.Node == nil || zeroLiteral(ref.Node) == "" {
		return
	}
	if g := w.guardOf(read); !slices.Contains(g.strict, test) {
		g.strict, g.fallback = append(g.strict, test), zeroLiteral(ref.Node)
	}
}

// zeroLiteral returns in CEL the value that Go leaves out under omitempty, or nothing if the field has none.
// The empty string has double quotes, since gofmt turns two single ones in a marker into a typographic one.
func zeroLiteral(n *schema.Node) string {
	switch {
	case n.Type == "string" && slices.Contains([]string{"byte", "date", "date-time", "duration"}, n.Limits.Format):
		return ""
	case n.MapValue != nil:
		return "{}"
	default:
		return map[string]string{"string": `""`, "integer": "0", "number": "0.0", "boolean": "false", "array": "[]"}[n.Type]
	}
}

func (w *guardWriter) splices(g *guard) (opening, closing patch.Splice) {
	start, end := w.spans.Of(g.part)
	opening, closing = patch.Splice{Start: start, End: start}, patch.Splice{Start: end, End: end}
	if g.fallback != "" {
		opening.Text, closing.Text = "("+strings.Join(g.strict, " && ")+" ? ", " : "+g.fallback+")"
		return opening, closing
	}
	for _, test := range g.lenient {
		opening.Text += negated(test) + " || "
	}
	for _, test := range g.strict {
		opening.Text += test + " && "
	}
	if w.needsBrackets(g, start, end) {
		opening.Text, closing.Text = "("+opening.Text, ")"
	}
	return opening, closing
}

func negated(test string) string {
	if strings.HasPrefix(test, "has(") {
		return "!" + test
	}
	return "!(" + test + ")"
}

func (w *guardWriter) needsBrackets(g *guard, start, end int) bool {
	before, after := strings.TrimSpace(w.spans.Source[:start]), strings.TrimSpace(w.spans.Source[end:])
	standsAlone := (strings.HasSuffix(before, "(") || strings.HasSuffix(before, ",")) && strings.HasPrefix(after, ")")
	parent := w.parents[g.part.ID()]
	if standsAlone || parent == nil {
		return false
	}
	joiner := operators.LogicalAnd
	if len(g.lenient) > 0 {
		joiner = operators.LogicalOr
	}
	return parent.AsCall().FunctionName() != joiner
}
