package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/celsyntax"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

func (c comparer) compareRules(old, next *schema.Node) {
	isIn := func(rules []*schema.Rule, r *schema.Rule) bool {
		return slices.ContainsFunc(rules, func(other *schema.Rule) bool {
			return other.Rule == r.Rule && other.RunsWithoutOld() == r.RunsWithoutOld()
		})
	}
	for _, r := range next.Rules {
		// The API server refuses the update for a rule that does not compile.
		if isIn(old.Rules, r) || celrule.Test(r).Err != nil {
			continue
		}
		// A rule that is gone is the likeliest to have been this one.
		gone := slices.DeleteFunc(slices.Clone(old.Rules), func(before *schema.Rule) bool { return isIn(next.Rules, before) })
		kept := slices.DeleteFunc(slices.Clone(old.Rules), func(before *schema.Rule) bool { return !isIn(next.Rules, before) })
		if c.follows(r, slices.Concat(gone, kept)) {
			continue
		}
		verb := "gets the rule"
		if len(gone) > 0 {
			verb = "changes a rule to"
		}
		found := c.add(next, schema.RuleKeyword, invalidates, "%s `%s`", verb, text.Shorten(r.Text()))
		found.rule, found.at, found.field = r, c.next.RuleAt(r).Key("rule"), c.builder.Analyze(r, celrule.Test(r)).Subject().Field()
		found.detail = fmt.Sprint(r.RunsWithoutOld(), canonical(celrule.Test(r).AST.NativeRep().Expr(), nil))
	}
}

// canonical writes an expression without what formatting decides: space, quotes, brackets, escaped
// keywords and the names of loop variables.
func canonical(e ast.Expr, variables map[string]string) string {
	var head string
	switch e.Kind() {
	case ast.IdentKind:
		if name, bound := variables[e.AsIdent()]; bound {
			return name
		}
		return e.AsIdent()
	case ast.LiteralKind:
		return fmt.Sprintf("%T(%#v)", e.AsLiteral(), e.AsLiteral().Value())
	case ast.SelectKind:
		head = fmt.Sprint(e.AsSelect().IsTestOnly(), ".", schema.Unescape(e.AsSelect().FieldName()))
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
	default:
		head = "map"
	}
	var parts []string
	for _, part := range celsyntax.Parts(e) {
		parts = append(parts, canonical(part, variables))
	}
	return head + "(" + strings.Join(parts, ",") + ")"
}
