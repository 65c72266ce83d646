package celsyntax

import (
	"math"
	"slices"

	"github.com/antlr4-go/antlr/v4"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser/gen"
)

// Spans tells which text each part of an expression was written as. CEL's own tree has only the places of operators,
// so this asks the parse tree of its grammar.
type Spans struct {
	// Source is the whole expression.
	Source string
	places *ast.SourceInfo
	tree   antlr.ParserRuleContext
}

// Spans parses the expression again.
func (a *Analysis) Spans() *Spans {
	source := a.Expression.AST.Source().Content()
	lexer := gen.NewCELLexer(antlr.NewInputStream(source))
	lexer.RemoveErrorListeners()
	parser := gen.NewCELParser(antlr.NewCommonTokenStream(lexer, antlr.TokenDefaultChannel))
	parser.RemoveErrorListeners()
	return &Spans{Source: source, places: a.Expression.AST.NativeRep().SourceInfo(), tree: parser.Expr()}
}

// Of returns the offsets, in bytes, of a part without the brackets around it.
func (s *Spans) Of(part ast.Expr) (start, end int) {
	first, last := math.MaxInt, 0
	ast.PreOrderVisit(part, ast.NewExprVisitor(func(e ast.Expr) {
		if place, known := s.places.GetOffsetRange(e.ID()); known {
			first, last = min(first, int(place.Start)), max(last, int(place.Start))
		}
	}))
	holdsPart := func(child antlr.Tree) bool {
		rule, isRule := child.(antlr.ParserRuleContext)
		return isRule && rule.GetStart().GetStart() <= first && last <= rule.GetStop().GetStop()
	}
	smallest := s.tree
	for {
		children := smallest.GetChildren()
		i := slices.IndexFunc(children, holdsPart)
		if i < 0 {
			break
		}
		smallest = children[i].(antlr.ParserRuleContext)
	}
	characters := []rune(s.Source)
	return len(string(characters[:smallest.GetStart().GetStart()])), len(string(characters[:smallest.GetStop().GetStop()+1]))
}

// Text returns a part as it was written.
func (s *Spans) Text(part ast.Expr) string {
	start, end := s.Of(part)
	return s.Source[start:end]
}
