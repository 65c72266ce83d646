package celrule

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/google/cel-go/parser"
	celcost "k8s.io/apiserver/pkg/cel/library"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// This file makes the linked CEL compile, estimate and run an expression as that of an earlier release does.

var optionalListFunctions = []struct{ overload, name string }{
	{"list_first", "first"}, {"list_last", "last"}, {"optional_unwrap", "optional.unwrap"}, {"optional_unwrapOpt", "unwrapOpt"},
}

// missingInRelease returns what an expression uses that came with a later version of CEL itself, and so is in none
// of the versioned libraries.
func missingInRelease(release schema.Release, checked *cel.Ast) error {
	if !release.Has(schema.OptionalListFunctions) {
		for _, function := range optionalListFunctions {
			if calls(checked, function.overload) {
				before, _, _ := strings.Cut(checked.Source().Content(), function.name+"(")
				return &compileError{message: fmt.Sprintf("undeclared reference to '%s'", function.name), before: before}
			}
		}
	}
	if source := checked.Source(); !release.Has(schema.BacktickFields) && strings.Contains(source.Content(), "`") {
		strict, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(false))
		if err != nil {
			return err
		}
		if _, issues := strict.Parse(source); len(issues.GetErrors()) > 0 {
			return firstIssue(issues.GetErrors()[0], source.Content())
		}
	}
	return nil
}

// releaseEstimator is the API server's estimator, less what the release does not know.
type releaseEstimator struct {
	linked  celcost.CostEstimator
	release schema.Release
}

func (e releaseEstimator) EstimateSize(element checker.AstNode) *checker.SizeEstimate {
	size := e.linked.EstimateSize(element)
	if size == nil && !e.release.Has(schema.SizesThroughWrappers) && element.Type().TypeName() == types.OptionalType.TypeName() {
		return new(checker.UnknownSizeEstimate())
	}
	return size
}

func (e releaseEstimator) EstimateCallCost(function, overload string, target *checker.AstNode, args []checker.AstNode) *checker.CallEstimate {
	if overload == overloads.Matches && !e.release.Has(schema.GlobalMatchesCost) {
		return &checker.CallEstimate{CostEstimate: checker.FixedCostEstimate(1)}
	}
	estimate := e.linked.EstimateCallCost(function, overload, target, args)
	if estimate == nil || e.release.Has(schema.CheapLibraryEquality) {
		return estimate
	}
	switch function {
	case operators.Equals:
		return nil
	case "url":
		estimate.ResultSize = nil
	}
	return estimate
}

// asReleaseEstimates returns the expression for the cost estimate. The linked estimate follows a value's size through
// dyn() and into the variable of optMap(). For a release that does not, a copy has other names for those.
func asReleaseEstimates(e *Expression) *cel.Ast {
	source := e.AST.Source().Content()
	if e.release.Has(schema.SizesThroughWrappers) || !strings.Contains(source, "dyn") && !strings.Contains(source, "Map") {
		return e.AST
	}
	encoded, err := cel.AstToCheckedExpr(e.AST)
	if err != nil {
		return e.AST
	}
	renamed, build := cel.CheckedExprToAst(encoded), ast.NewExprFactory()
	ast.PostOrderVisit(renamed.NativeRep().Expr(), ast.NewExprVisitor(func(expr ast.Expr) {
		switch {
		case expr.Kind() == ast.CallKind && expr.AsCall().FunctionName() == overloads.TypeConvertDyn:
			expr.SetKindCase(build.NewCall(expr.ID(), "@dyn", expr.AsCall().Args()...))
		case expr.Kind() == ast.ComprehensionKind && expr.AsComprehension().IterVar() == "#unused":
			bind := expr.AsComprehension()
			expr.SetKindCase(build.NewComprehension(expr.ID(), bind.IterRange(), bind.IterVar(), "@bound",
				bind.AccuInit(), bind.LoopCondition(), bind.LoopStep(), bind.Result()))
		}
	}))
	return renamed
}

// releaseCallCosts returns the costs at run time that differ from the linked ones.
func releaseCallCosts(release schema.Release) []interpreter.CostTrackerOption {
	var options []interpreter.CostTrackerOption
	if !release.Has(schema.GlobalMatchesCost) {
		options = append(options, interpreter.OverloadCostTracker(overloads.Matches, func([]ref.Val, ref.Val) *uint64 { return new(uint64(1)) }))
	}
	if !release.Has(schema.AffixCostByArgument) {
		wholeString := func(args []ref.Val, _ ref.Val) *uint64 {
			s, _ := args[0].(types.String)
			return new(uint64(math.Ceil(float64(utf8.RuneCountInString(string(s))) * common.StringTraversalCostFactor)))
		}
		options = append(options,
			interpreter.OverloadCostTracker(overloads.StartsWithString, wholeString), interpreter.OverloadCostTracker(overloads.EndsWithString, wholeString))
	}
	return options
}

// offsetError is the failure of a search that starts outside its string, in a release that does not allow that.
type offsetError struct{ offset int64 }

func (e offsetError) Error() string { return fmt.Sprintf("index out of range: %d", e.offset) }

// FailsOnlyInRelease reports whether a rule's failure to run is one that the linked API server does not have.
func FailsOnlyInRelease(err error) bool {
	_, ok := errors.AsType[offsetError](err)
	return ok
}

// stringSearch is one overload of indexOf or lastIndexOf on a string.
type stringSearch struct {
	function, overload string
	// lenient is the behaviour from which the search may start outside the string.
	lenient schema.Behavior
	// start returns the offset at which the search starts.
	start func(length int64, args []ref.Val) int64
}

var stringSearches = []stringSearch{
	{"indexOf", "string_index_of_string", schema.IndexOfPastEnd, func(int64, []ref.Val) int64 { return 0 }},
	{"indexOf", "string_index_of_string_int", schema.IndexOfPastEnd, givenOffset},
	{"lastIndexOf", "string_last_index_of_string", schema.LastIndexOfInEmpty, func(length int64, _ []ref.Val) int64 { return length - 1 }},
	{"lastIndexOf", "string_last_index_of_string_int", schema.IndexOfPastEnd, givenOffset},
}

func givenOffset(_ int64, args []ref.Val) int64 { return int64(args[2].(types.Int)) }

// withReleaseFunctions replaces the functions that an expression calls, and that its release runs differently.
func withReleaseFunctions(env *cel.Env, e *Expression) (*cel.Env, error) {
	var replacements []cel.EnvOption
	for _, search := range stringSearches {
		if e.release.Has(search.lenient) || !calls(e.AST, search.overload) {
			continue
		}
		strict, err := search.strict(env)
		if err != nil {
			return nil, err
		}
		replacements = append(replacements, strict)
	}
	if len(replacements) == 0 {
		return env, nil
	}
	return env.Extend(replacements...)
}

// strict declares the overload again, so that it fails where it would start outside the string.
func (s stringSearch) strict(env *cel.Env) (cel.EnvOption, error) {
	bindings, err := env.Functions()[s.function].Bindings()
	if err != nil {
		return nil, err
	}
	linked := bindings[slices.IndexFunc(bindings, func(o *functions.Overload) bool { return o.Operator == s.overload })]
	search := func(args ...ref.Val) ref.Val {
		length := int64(utf8.RuneCountInString(string(args[0].(types.String))))
		if start := s.start(length, args); args[1] != types.String("") && (start < 0 || start >= length) {
			return types.WrapErr(offsetError{start})
		}
		if linked.Binary != nil {
			return linked.Binary(args[0], args[1])
		}
		return linked.Function(args...)
	}
	parameters, binding := []*cel.Type{cel.StringType, cel.StringType, cel.IntType}, cel.FunctionBinding(search)
	if linked.Binary != nil {
		parameters, binding = parameters[:2], cel.BinaryBinding(func(in, wanted ref.Val) ref.Val { return search(in, wanted) })
	}
	return cel.Function(s.function, cel.MemberOverload(s.overload, parameters, cel.IntType, binding)), nil
}
