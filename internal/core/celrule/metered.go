package celrule

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// withLinearCounting returns a copy of an expression with the same result and cost, on which counting that cost
// takes linear time.
//
// CEL's cost tracker keeps results on a stack, and searches all of it at each use of a variable. It leaves two
// results there for each turn of a loop, so a loop over 100,000 items takes minutes. After `a && b`, which costs
// nothing, it pops the stack down to the ID of a and then to the ID of b. So each loop's condition becomes
// `condition && true`, where true has the ID of the whole, and thereby pops what the turn before has left.
func withLinearCounting(checked *ast.AST) *ast.AST {
	linear, build := ast.Copy(checked), ast.NewExprFactory()
	id := ast.MaxID(linear)
	ast.PostOrderVisit(linear.Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		if expr.Kind() != ast.ComprehensionKind {
			return
		}
		id++
		loop := expr.AsComprehension()
		condition := build.NewCall(id, operators.LogicalAnd, loop.LoopCondition(), build.NewLiteral(id, types.True))
		expr.SetKindCase(build.NewComprehensionTwoVar(expr.ID(), loop.IterRange(), loop.IterVar(), loop.IterVar2(),
			loop.AccuVar(), loop.AccuInit(), condition, loop.LoopStep(), loop.Result()))
	}))
	return linear
}
