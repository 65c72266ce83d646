package celrule

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	servercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/lru"

	"github.com/crdguard/crdguard/internal/core/schema"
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

	env      *cel.Env
	programs programs
}

type resultType bool

const (
	boolResult   resultType = false
	stringResult resultType = true
)

// library names a set of CEL functions: those that a release offers to new rules, or all that are known.
type library schema.Release

const everyLibrary library = 0

func (l library) env() *cel.Env {
	if l == everyLibrary {
		return envSet(schema.NewestRelease).StoredExpressionsEnv()
	}
	return envSet(schema.Release(l)).NewExpressionsEnv()
}

// envSet is that of the release before, since a new rule must survive a rollback.
func envSet(r schema.Release) *environment.EnvSet {
	return environment.MustBaseEnvSet(r.Compatibility())
}

// keywordFields reports whether a rule may write self.namespace for self.__namespace__.
func (l library) keywordFields() bool { return l == everyLibrary || l >= 32 }

type expressionKey struct {
	source          string
	shape           uint64
	result          resultType
	optionalOldSelf bool
	release         schema.Release
}

// expressions spares compiling again a rule that generators repeat in many places, and that both
// CRD webhooks see. Long sources are left out, which bounds its memory.
var expressions = lru.New(512)

const longestCachedSource = 4096

func compile(r *schema.Rule, source string, result resultType) *Expression {
	if declType(r.Node) == nil {
		return &Expression{Err: errors.New("the field has no type that CEL can read")}
	}
	release := r.Node.Release()
	key := expressionKey{source, shape(r.Node), result, r.RunsWithoutOld(), release}
	if cached, found := expressions.Get(key); found {
		return cached.(*Expression)
	}
	e := compileWith(library(release), r, source, result)
	if refusal := e.Err; refusal != nil {
		if e = compileWith(everyLibrary, r, source, result); e.Err == nil {
			e.TooNew = refusal
		}
	}
	if len(source) <= longestCachedSource {
		expressions.Add(key, e)
	}
	return e
}

// FirstRelease returns the first release that takes a source of the rule as a new one, or false if none known does.
func FirstRelease(r *schema.Rule, e *Expression) (schema.Release, bool) {
	for release := schema.OldestRelease; release <= schema.NewestRelease; release++ {
		if compileWith(library(release), r, e.AST.Source().Content(), resultType(e == Message(r))).Err == nil {
			return release, true
		}
	}
	return 0, false
}

func compileWith(l library, r *schema.Rule, source string, result resultType) *Expression {
	parsed, issues := l.env().Parse(source)
	if issues.Err() != nil {
		return &Expression{Err: issues.Err()}
	}
	checked, err := typeCheck(l, r, parsed)
	if err != nil {
		return &Expression{Err: err}
	}
	if want := map[resultType]*cel.Type{boolResult: cel.BoolType, stringResult: cel.StringType}[result]; checked.OutputType() != want {
		return &Expression{Err: fmt.Errorf("the expression must give a %s", want)}
	}
	e := &Expression{AST: checked, env: l.env()}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		e.UsesOldSelf = e.UsesOldSelf || reference.Name == OldSelf
	}
	// Planning folds constants and compiles regular expressions, and the API server refuses a rule if that fails.
	if _, err := e.unmetered(); err != nil {
		return &Expression{Err: err}
	}
	return e
}

// scope is an environment that declares self. The API server builds four for each field with rules. Here
// fields whose types are spelt alike share one, and take turns to put their own fields behind it.
type scope struct {
	sync.Mutex
	types.Provider
	env *cel.Env
}

type scopeKey struct {
	library         library
	self            string
	optionalOldSelf bool
}

var scopes = lru.New(64)

func typeCheck(l library, r *schema.Rule, parsed *cel.Ast) (*cel.Ast, error) {
	self, fields := namedType(r.Node)
	s, err := scopeFor(scopeKey{l, self.String(), r.RunsWithoutOld()}, self)
	if err != nil {
		return nil, err
	}
	provider, err := fields.WithTypeProvider(l.env().CELTypeProvider())
	if err != nil {
		return nil, err
	}
	provider.SetRecognizeKeywordAsFieldName(l.keywordFields())
	s.Lock()
	defer s.Unlock()
	s.Provider = provider
	defer func() { s.Provider = l.env().CELTypeProvider() }()
	checked, issues := s.env.Check(parsed)
	return checked, issues.Err()
}

func scopeFor(key scopeKey, self *cel.Type) (*scope, error) {
	if cached, found := scopes.Get(key); found {
		return cached.(*scope), nil
	}
	oldSelf := self
	if key.optionalOldSelf {
		oldSelf = cel.OptionalType(self)
	}
	base := key.library.env()
	s := &scope{Provider: base.CELTypeProvider()}
	var err error
	if s.env, err = base.Extend(cel.CustomTypeProvider(s), cel.Variable(Self, self), cel.Variable(OldSelf, oldSelf)); err != nil {
		return nil, err
	}
	scopes.Add(key, s)
	return s, nil
}

// namedType returns the type of self and the provider of its fields. No rule can spell the type's name.
func namedType(n *schema.Node) (*cel.Type, *servercel.DeclTypeProvider) {
	formsOf(n).name.Do(func() {
		named := declType(n).MaybeAssignTypeName("@self")
		formsOf(n).self, formsOf(n).fields = named.CelType(), servercel.NewDeclTypeProvider(named)
	})
	return formsOf(n).self, formsOf(n).fields
}

// CompileMessage returns the first problem of a compilation error on one line, without the copy of the source.
func CompileMessage(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return strings.NewReplacer("ERROR: <input>:", "at ", " (in container '')", "").Replace(first)
}
