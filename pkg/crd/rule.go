package crd

import (
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Rule is one entry of x-kubernetes-validations. It is compiled on first use.
type Rule struct {
	apiextensionsv1.ValidationRule
	Node  *Node
	Index int

	compile       sync.Once
	test, message *Expression
}

// Test returns the compiled rule.
func (r *Rule) Test() *Expression { return r.compiled().test }

// MessageBuilder returns the compiled messageExpression, or nil if the rule has none.
func (r *Rule) MessageBuilder() *Expression { return r.compiled().message }

func (r *Rule) compiled() *Rule {
	r.compile.Do(func() {
		r.test = compile(r, r.Rule, boolResult)
		if r.MessageExpression != "" {
			r.message = compile(r, r.MessageExpression, stringResult)
		}
	})
	return r
}

// RunsWithoutOld reports whether optionalOldSelf is on, so that the rule also runs where there is no old value.
func (r *Rule) RunsWithoutOld() bool { return r.OptionalOldSelf != nil && *r.OptionalOldSelf }

// Text returns the rule's source on one line.
func (r *Rule) Text() string { return OneLine(r.Rule) }

// OneLine folds the white space of an expression, for a message.
func OneLine(source string) string { return strings.Join(strings.Fields(source), " ") }

// RuleAt returns the place in the manifest of one rule of the version's schema.
func (v *Version) RuleAt(r *Rule) Pointer {
	return v.NodeAt(r.Node).Key("x-kubernetes-validations").Index(r.Index)
}
