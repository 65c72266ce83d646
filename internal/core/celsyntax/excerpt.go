package celsyntax

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Excerpt returns the expression on one line, for a message. Of a long one it shows what stands around a part.
func (a *Analysis) Excerpt(part ast.Expr) string {
	source := a.Expression.AST.Source().Content()
	place, _ := a.Expression.AST.NativeRep().SourceInfo().GetOffsetRange(part.ID())
	characters := []rune(source)
	before := string(characters[:min(max(int(place.Start), 0), len(characters))])
	start := len(text.OneLine(before))
	return text.ShortenAround(text.OneLine(source), max(start-excerptMargin, 0), start+excerptMargin)
}

// excerptMargin is what is kept on each side of a part's operator, which is all that CEL records of its place.
const excerptMargin = 30

// ExcerptAbout is Excerpt for the first part that reads a field, and so the start if none does.
func (a *Analysis) ExcerptAbout(n *schema.Node) string {
	for pending := []ast.Expr{a.Root()}; len(pending) > 0; {
		part := pending[0]
		if a.refs[part.ID()].Node == n {
			return a.Excerpt(part)
		}
		pending = slices.Concat(Parts(part), pending[1:])
	}
	return text.Shorten(text.OneLine(a.Expression.AST.Source().Content()))
}

// ExcerptBrokenBy is Excerpt for the first of the conditions joined by && that a value of the rule's field does not meet.
func (a *Analysis) ExcerptBrokenBy(value any) string {
	whole := a.Rule.Text()
	if text.Shorten(whole) == whole {
		return whole
	}
	// Each condition is compiled by itself, which is slow.
	const mostConditions = 200
	conditions := conjuncts(a.Root())
	for _, condition := range conditions[:min(len(conditions), mostConditions)] {
		source, err := cel.ExprToString(condition, a.Expression.AST.NativeRep().SourceInfo())
		if err != nil {
			continue // A macro cannot be written out again.
		}
		alone := &schema.Rule{Node: a.Rule.Node}
		alone.Rule = source
		result, _ := new(celrule.Runner).Evaluate(alone, celrule.Test(alone), value, nil)
		if result != true {
			return a.Excerpt(condition)
		}
	}
	return text.Shorten(whole)
}

func conjuncts(e ast.Expr) []ast.Expr {
	if e.AsCall().FunctionName() != operators.LogicalAnd {
		return []ast.Expr{e}
	}
	operands := Parts(e)
	return append(conjuncts(operands[0]), conjuncts(operands[1])...)
}
