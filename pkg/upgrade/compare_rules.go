package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/witness"
)

func (c comparer) compareRules(old, next *crd.Node) {
	var known map[string]bool
	for _, r := range next.Rules {
		if slices.ContainsFunc(old.Rules, func(before *crd.Rule) bool {
			return before.Rule == r.Rule && before.RunsWithoutOld() == r.RunsWithoutOld()
		}) {
			continue
		}
		if r.Test().Err != nil {
			continue // The API server refuses the update for that.
		}
		if known == nil {
			known = guarantees(old)
		}
		p := prover{Analysis: c.builder.Analyze(r, r.Test()), old: c.old.Root(), known: known}
		if value, decided := p.decide(p.Root(), nil); decided && value == true {
			continue
		}
		found := c.add(next, crd.RuleKeyword, invalidates, "gets the rule `%s`", crd.Shorten(r.Text()))
		found.rule, found.at, found.detail = r, c.next.RuleAt(r).Key("rule"), guaranteeKey(r, p.Root())
	}
}

// guarantees returns the expressions that were true of every valid value of a field.
func guarantees(n *crd.Node) map[string]bool {
	known := map[string]bool{}
	var add func(*crd.Rule, ast.Expr)
	add = func(r *crd.Rule, e ast.Expr) {
		known[guaranteeKey(r, e)] = true
		if e.AsCall().FunctionName() == operators.LogicalAnd {
			for _, conjunct := range e.AsCall().Args() {
				add(r, conjunct)
			}
		}
	}
	for _, r := range n.Rules {
		if r.Test().Err == nil {
			add(r, r.Test().AST.NativeRep().Expr())
		}
	}
	return known
}

// guaranteeKey is equal for parts of rules that mean the same and run on the same writes.
func guaranteeKey(r *crd.Rule, e ast.Expr) string {
	return fmt.Sprint(r.Test().UsesOldSelf, r.RunsWithoutOld(), canonical(e, nil))
}

// canonical writes an expression without what formatting decides: space, quotes, brackets, escaped
// keywords and the names of loop variables.
func canonical(e ast.Expr, variables map[string]string) string {
	var head string
	switch e.Kind() { //nolint:exhaustive // The kind alone names the others.
	case ast.IdentKind:
		if name, bound := variables[e.AsIdent()]; bound {
			return name
		}
		return e.AsIdent()
	case ast.LiteralKind:
		return fmt.Sprintf("%T(%#v)", e.AsLiteral(), e.AsLiteral().Value())
	case ast.SelectKind:
		head = fmt.Sprint(e.AsSelect().IsTestOnly(), ".", crd.Unescape(e.AsSelect().FieldName()))
	case ast.CallKind:
		head = e.AsCall().FunctionName()
	case ast.ListKind:
		head = fmt.Sprint("list", e.AsList().OptionalIndices())
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		inner := map[string]string{}
		maps.Copy(inner, variables)
		for i, name := range []string{loop.IterVar(), loop.IterVar2(), loop.AccuVar()} {
			inner[name] = fmt.Sprintf("$%s.%d", variables[""], i)
		}
		inner[""] = variables[""] + "'" // No variable has an empty name, so this counts the depth.
		return fmt.Sprint("loop(", canonical(loop.IterRange(), variables), canonical(loop.AccuInit(), variables), canonical(loop.LoopStep(), inner), canonical(loop.Result(), inner), ")")
	}
	var parts []string
	for _, part := range witness.Parts(e) {
		parts = append(parts, canonical(part, variables))
	}
	return head + "(" + strings.Join(parts, ",") + ")"
}
