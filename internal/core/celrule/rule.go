// Package celrule compiles a schema's CEL rules, estimates their cost and runs them, as the API server does.
//
// It uses the API server's own CEL environments, types and estimator. It compiles a rule once for all its uses, counts
// cost only where a limit is within reach, and undoes what came after the CRD's release. Ratcheting is for package apiserver.
package celrule

import (
	"github.com/google/cel-go/cel"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Test returns the compiled rule.
func Test(r *schema.Rule) *Expression { return compiled(r).test }

// Message returns the compiled messageExpression, or nil if the rule has none.
func Message(r *schema.Rule) *Expression { return compiled(r).message }

type compiledRule struct{ test, message *Expression }

func compiled(r *schema.Rule) *compiledRule {
	return schema.Cached(&r.Compiled, func() *compiledRule {
		c := &compiledRule{test: compile(r, r.Rule, cel.BoolType)}
		if r.MessageExpression != "" {
			c.message = compile(r, r.MessageExpression, cel.StringType)
		}
		return c
	})
}
