package celrule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/cel-go/cel"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// The variables that a rule can read.
const (
	Self    = "self"
	OldSelf = "oldSelf"
)

// Expression is a compiled rule or messageExpression. Rules with the same source and type share one.
type Expression struct {
	// AST is type-checked. It is nil if Err is set.
	AST *cel.Ast
	// Err says why no known release compiles the expression.
	Err error
	// TooNew says why the CRD's release refuses the expression in a new rule, although a later one takes it.
	TooNew      error
	UsesOldSelf bool

	release schema.Release
	env     *cel.Env
	// onlyReadsFields is set if the expression can be given quick values.
	onlyReadsFields bool
	// estimated is AST as the release's cost estimate sees it.
	estimated    *cel.Ast
	lastEstimate atomic.Pointer[pastEstimate]
	programs     programs
}

// library is a set of CEL functions and syntax.
type library struct {
	release schema.Release
	// stored adds what the release offers only to rules that a CRD already has.
	stored bool
}

// everyLibrary has all that any known release can run.
var everyLibrary = library{release: schema.NewestRelease, stored: true}

func (l library) env() *cel.Env {
	both := environment.MustBaseEnvSet(l.release.Compatibility())
	if l.stored {
		return both.StoredExpressionsEnv()
	}
	return both.NewExpressionsEnv()
}

// Prepare builds what compiling the first rule would have to wait for: the environments, and the tables that
// CEL's parser fills as it meets each piece of syntax. A short run calls it while it reads its input.
func Prepare(release schema.Release) {
	_, _ = library{release: release}.env().Parse(`!has(self.a) || self.a.all(x, x.b in ['c'] && (size(x.d) > 0 ? x.d[0] == "e" : x.f != true))`)
	_, _ = commonEnv() // Planning a rule reports the error.
}

// compile returns a rule's own expression, which gives a bool, or its messageExpression, which gives a string.
func compile(r *schema.Rule, source string, result *cel.Type) *Expression {
	if declType(r.Node) == nil {
		return &Expression{Err: errors.New("the field has no type that CEL can read")}
	}
	offered := library{release: r.Node.Release()}
	key := expressionKey{envKey{offered, shape(r.Node), r.RunsWithoutOld()}, source, result}
	if cached, found := expressions.get(key); found {
		return cached
	}
	e := compileWith(offered, r, source, result)
	if e.Err != nil {
		refusal := e.Err
		e = compileWith(everyLibrary, r, source, result)
		if e.Err == nil {
			e.TooNew = refusal
		}
	}
	expressions.add(key, e, expressionMemory(source))
	return e
}

// FirstRelease returns the first release that takes an expression of the rule as a new one, or false if none known does.
func FirstRelease(r *schema.Rule, e *Expression) (schema.Release, bool) {
	for release := schema.OldestRelease; release <= schema.NewestRelease; release++ {
		if compileWith(library{release: release}, r, e.AST.Source().Content(), e.AST.OutputType()).Err == nil {
			return release, true
		}
	}
	return 0, false
}

func compileWith(l library, r *schema.Rule, source string, result *cel.Type) *Expression {
	env, err := ruleEnv(l, r)
	if err != nil {
		return &Expression{Err: err}
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return &Expression{Err: firstIssue(issues.Errors()[0], source)}
	}
	if err := missingInRelease(l.release, checked); err != nil {
		return &Expression{Err: err}
	}
	if checked.OutputType() != result {
		return &Expression{Err: fmt.Errorf("the expression must give a %s", result)}
	}

	e := &Expression{AST: checked, release: r.Node.Release(), env: l.env(), onlyReadsFields: onlyReadsFields(checked.NativeRep())}
	e.estimated = asReleaseEstimates(e)
	e.programs.unmetered, e.programs.metered = sync.OnceValues(e.planUnmetered), sync.OnceValues(e.planMetered)
	for _, reference := range checked.NativeRep().ReferenceMap() {
		e.UsesOldSelf = e.UsesOldSelf || reference.Name == OldSelf
	}
	// Planning folds constants and compiles regular expressions, and the API server refuses a rule if that fails.
	if _, err := e.programs.unmetered(); err != nil {
		return &Expression{Err: err}
	}
	return e
}

// ruleEnv adds self and oldSelf to a library, with the type of the rule's field.
func ruleEnv(l library, r *schema.Rule) (*cel.Env, error) {
	key := envKey{l, shape(r.Node), r.RunsWithoutOld()}
	if cached, found := envs.get(key); found {
		return cached, nil
	}
	// No rule can spell this name, so it hides no other type.
	self := declType(r.Node).MaybeAssignTypeName("@self")
	oldSelf := self.CelType()
	if r.RunsWithoutOld() {
		oldSelf = cel.OptionalType(oldSelf)
	}
	base := l.env()
	fields, err := servercel.NewDeclTypeProvider(self).WithTypeProvider(base.CELTypeProvider())
	if err != nil {
		return nil, err
	}
	fields.SetRecognizeKeywordAsFieldName(l.release.Compatibility().Minor() >= uint(schema.KeywordFields))
	env, err := base.Extend(cel.CustomTypeProvider(fields), cel.Variable(Self, self.CelType()), cel.Variable(OldSelf, oldSelf))
	if err != nil {
		return nil, err
	}
	envs.add(key, env, envMemory(r.Node))
	return env, nil
}

// calls reports whether an expression may call one of the overloads.
func calls(checked *cel.Ast, overloads ...string) bool {
	for _, reference := range checked.NativeRep().ReferenceMap() {
		if slices.ContainsFunc(reference.OverloadIDs, func(id string) bool { return slices.Contains(overloads, id) }) {
			return true
		}
	}
	return false
}

// compileError is the first problem that the compiler found in an expression.
type compileError struct {
	message string
	// before is the source up to the problem.
	before string
}

func (e *compileError) Error() string { return e.message }

func firstIssue(issue *cel.Error, source string) error {
	line, column := issue.Location.Line(), issue.Location.Column()
	message, _, _ := strings.Cut(issue.Message, "\n")
	err := &compileError{message: fmt.Sprintf("at %d:%d: %s", line, column+1, strings.Replace(message, " (in container '')", "", 1))}
	if lines := strings.SplitAfter(source, "\n"); line >= 1 && line <= len(lines) {
		characters := []rune(lines[line-1])
		err.before = strings.Join(lines[:line-1], "") + string(characters[:min(max(column, 0), len(characters))])
	}
	return err
}

// ShortenAtError returns the source of an expression on one line for a message, with the place of its Err or TooNew in view.
func ShortenAtError(source string, err error) string {
	at := 0
	if placed, ok := errors.AsType[*compileError](err); ok {
		at = len(text.OneLine(placed.before))
	}
	const aName = 20
	source = text.OneLine(source)
	return text.ShortenAround(source, at, min(at+aName, len(source)))
}
