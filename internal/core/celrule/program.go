package celrule

import (
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	celcost "k8s.io/apiserver/pkg/cel/library"
)

// The API server's limits on the work that rules do for one write.
const (
	CallCostLimit    = celconfig.PerCallLimit
	RequestCostLimit = celconfig.RuntimeCELCostBudget
)

// programs holds an expression's two runnable forms. Counting cost makes a rule several times slower,
// so it is done only where the limit is within reach.
type programs struct {
	unmetered, metered func() (cel.Program, error)
	costs              sync.Map // extent to uint64
}

// Each program gets its own table of all the functions of its environment. Most rules call only common ones, and
// their environment has no others.
var (
	commonEnv   = sync.OnceValues(func() (*cel.Env, error) { return unmeteredEnv(isCommon) })
	completeEnv = sync.OnceValues(func() (*cel.Env, error) { return unmeteredEnv(func(string) bool { return true }) })
)

// unmeteredEnv has the chosen functions of the API server's environment, without its order to count cost.
func unmeteredEnv(chosen func(function string) bool) (*cel.Env, error) {
	functions := everyLibrary.env().Functions()
	maps.DeleteFunc(functions, func(name string, _ *decls.FunctionDecl) bool { return !chosen(name) })
	return cel.NewCustomEnv(cel.FunctionDecls(slices.Collect(maps.Values(functions))...), cel.OptionalTypes(),
		cel.CustomTypeProvider(everyLibrary.env().CELTypeProvider()))
}

func isCommon(function string) bool {
	_, isOperator := operators.FindReverse(function)
	return isOperator || slices.Contains([]string{
		operators.NotStrictlyFalse, overloads.Size, overloads.Matches, overloads.Contains, overloads.StartsWith, overloads.EndsWith,
	}, function)
}

func (e *Expression) planUnmetered() (cel.Program, error) {
	chosen := commonEnv
	ast.PreOrderVisit(e.AST.NativeRep().Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		if expr.Kind() == ast.CallKind && !isCommon(expr.AsCall().FunctionName()) {
			chosen = completeEnv
		}
	}))
	env, err := chosen()
	if err != nil {
		return nil, err
	}
	return e.plan(env, e.AST.NativeRep(), cel.EvalOptions(cel.OptOptimize), cel.OptimizeRegex(celcost.FindRegexOptimization, celcost.FindAllRegexOptimization))
}

func (e *Expression) planMetered() (cel.Program, error) {
	return e.plan(everyLibrary.env(), withLinearCounting(e.AST.NativeRep()), cel.CostTrackerOptions(releaseCallCosts(e.release)...))
}

func (e *Expression) plan(env *cel.Env, checked *ast.AST, options ...cel.ProgramOption) (cel.Program, error) {
	env, err := withReleaseFunctions(env, e)
	if err != nil {
		return nil, err
	}
	return env.PlanProgram(checked, options...)
}

// extent bounds the values in an object: no list or map has more than 1<<items elements, and no string
// more than 1<<bytes bytes.
type extent struct {
	noCallCosts
	items, bytes uint8
}

// smallestExtent keeps small objects in one class, so that few estimates are made.
var smallestExtent = extent{items: 3, bytes: 6}

func (x *extent) include(value any) {
	switch v := value.(type) {
	case string:
		x.bytes = max(x.bytes, log2Ceiling(len(v)))
	case []any:
		x.items = max(x.items, log2Ceiling(len(v)))
		for _, item := range v {
			x.include(item)
		}
	case map[string]any:
		x.items = max(x.items, log2Ceiling(len(v)))
		for key, element := range v {
			x.bytes = max(x.bytes, log2Ceiling(len(key)))
			x.include(element)
		}
	}
}

func log2Ceiling(n int) uint8 { return uint8(bits.Len(uint(max(n, 1) - 1))) }

func (x *extent) EstimateSize(element checker.AstNode) *checker.SizeEstimate {
	path := element.Path()
	if len(path) == 0 || path[0] != Self && path[0] != OldSelf {
		return nil
	}
	switch element.Type().Kind() {
	case types.ListKind, types.MapKind, types.StructKind:
		return &checker.SizeEstimate{Max: 1 << x.items}
	case types.StringKind, types.BytesKind:
		return &checker.SizeEstimate{Max: 1 << x.bytes}
	default:
		return &checker.SizeEstimate{Max: 1 << max(x.items, x.bytes)}
	}
}

// costWithin returns the most that the expression costs on values of that extent.
func (e *Expression) costWithin(x extent) uint64 {
	cost, found := e.programs.costs.Load(x)
	if !found {
		sizes := x
		cost = e.estimate(&sizes)
		e.programs.costs.Store(x, cost)
	}
	return cost.(uint64)
}
