package apiserver

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// validate returns what refuses the write. The walkers of packages schema and celrule find the violations, and may
// clear an object alone. The API server's own validators then confirm each kind of violation and word it.
func (w *write) validate(ctx context.Context) ([]schema.Violation, field.ErrorList) {
	v := &validation{write: w, object: withGeneratedName(w.object), old: withGeneratedName(w.old)}
	v.ratchet = newRatchet(w.version, v.object, v.old, w.statusOnly)

	values, embedded, lists := v.schemaViolations(ctx)
	scale := scaleErrors(w.version, v.object, w.statusOnly)
	v.add(w.violationsFor(schema.MetadataKeyword, w.metaErrors), func() field.ErrorList { return w.metaErrors })
	v.add(values, func() field.ErrorList { return v.valueErrors(ctx, v.toConfirm(values)) })
	v.add(w.violationsFor(schema.ScaleKeyword, scale), func() field.ErrorList { return scale })
	v.add(embedded, func() field.ErrorList { return v.embeddedErrors(ctx) })
	v.add(lists, v.listTypeErrors)

	if v.rulesAreSkipped() {
		if !w.server.Unconfirmed && celrule.RunsAny(w.version.Root()) {
			v.errors = append(v.errors, field.Invalid(nil, nil, rulesSkipped))
		}
	} else {
		v.addRuleViolations(ctx)
	}
	for _, err := range v.errors {
		reword(err, w.server.CRD.Release)
	}
	return v.violations, v.errors
}

// BrokenRules returns those of some rules that an object breaks when it is written as it reads through v. Unlike a
// write, it runs them whatever else is wrong with the object, and ratchets nothing.
func (s Server) BrokenRules(ctx context.Context, read map[string]any, v *schema.Version, rules []*schema.Rule) []schema.Violation {
	if len(rules) == 0 {
		return nil
	}
	s.Rules = &celrule.Runner{Only: func(r *schema.Rule) bool { return slices.Contains(rules, r) }}
	chosen := &validation{write: &write{server: s, version: v}, object: sharedWithDefaults(v, read)}
	chosen.addRuleViolations(ctx)
	return chosen.violations
}

func (v *validation) addRuleViolations(ctx context.Context) {
	broken := v.ruleViolations(ctx)
	v.add(broken, func() field.ErrorList { return v.ruleErrors(ctx, broken) })
}

const rulesSkipped = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation"

// OnlySaysRulesWereSkipped reports whether an error is the API server's remark that other errors kept rules from running.
func OnlySaysRulesWereSkipped(err *field.Error) bool { return err.Detail == rulesSkipped }

// validation collects the faults of one write.
type validation struct {
	*write
	// object and old are the write's, with a name if the server would generate one.
	object, old map[string]any
	ratchet     ratchet

	violations []schema.Violation
	errors     field.ErrorList
}

// add records violations of one kind, unless the API server's code finds no error of that kind.
func (v *validation) add(violations []schema.Violation, confirm func() field.ErrorList) {
	if len(violations) == 0 {
		return
	}
	if !v.server.Unconfirmed {
		errs := confirm()
		if len(errs) == 0 {
			return
		}
		v.errors = append(v.errors, errs...)
	}
	if len(v.violations) == 0 {
		v.violations = violations // There can be very many.
	} else {
		v.violations = append(v.violations, violations...)
	}
}

// toConfirm returns the violations for which errors are wanted.
func (v *validation) toConfirm(violations []schema.Violation) []schema.Violation {
	if !v.server.FewErrors {
		return violations
	}
	type constraint struct {
		node    *schema.Node
		keyword string
		rule    *schema.Rule
	}
	var firsts []schema.Violation
	seen := map[constraint]bool{}
	for _, broken := range violations {
		key := constraint{broken.Node, broken.Keyword, broken.Rule}
		if !seen[key] {
			seen[key] = true
			firsts = append(firsts, broken)
		}
	}
	return firsts
}

// schemaViolations returns what is not ratcheted, by which of the API server's validators finds it.
func (v *validation) schemaViolations(ctx context.Context) (values, embedded, lists []schema.Violation) {
	all := v.version.Root().ViolationsContext(ctx, v.object)
	values = all[:0]
	for _, broken := range all {
		switch {
		case broken.Keyword == schema.ListTypeKeyword:
			lists = append(lists, broken)
		case broken.Keyword == schema.EmbeddedKeyword:
			if !v.statusOnly {
				embedded = append(embedded, broken)
			}
		case v.statusOnly && !broken.Node.InStatus():
			// A status write is held to the schema of status alone.
		case !v.ratchet.forgives(&broken):
			values = append(values, broken)
		}
	}
	if len(lists) > 0 && v.ratchet.forgivesListTypes() {
		lists = nil
	}
	return values, embedded, lists
}

// ruleViolations returns the broken rules that are not ratcheted. A status write runs all rules too.
func (v *validation) ruleViolations(ctx context.Context) []schema.Violation {
	runner := v.server.Rules
	if runner == nil {
		runner = &celrule.Runner{}
	}
	broken := runner.RunContext(ctx, v.version.Root(), v.object, v.oldSelf())
	return slices.DeleteFunc(broken, func(each schema.Violation) bool { return v.ratchet.forgives(&each) })
}

// oldSelf is old as a value, which on a create must be nil and not a nil map.
func (v *validation) oldSelf() any {
	if v.old == nil {
		return nil
	}
	return v.old
}

// The faults after which the API server runs no rule, as errors and as keywords.
var (
	errorsThatSkipRules = []field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}
	keywordsThatSkipRules = []string{"enum", "required", "maxLength", "maxItems", "maxProperties", "type", "format"}
)

func (v *validation) rulesAreSkipped() bool {
	if v.server.Unconfirmed {
		return slices.ContainsFunc(v.violations, func(broken schema.Violation) bool { return slices.Contains(keywordsThatSkipRules, broken.Keyword) })
	}
	return slices.ContainsFunc(v.errors, func(err *field.Error) bool { return slices.Contains(errorsThatSkipRules, err.Type) })
}

// violationsFor places errors that come from no keyword of the schema at the nearest field that it declares.
func (w *write) violationsFor(keyword string, errs field.ErrorList) []schema.Violation {
	var violations []schema.Violation
	for _, err := range errs {
		at := fieldpath.Resolve(w.object, err.Field)
		if keyword == schema.ScaleKeyword {
			at = schema.ScalePath(err.Field)
		}
		n, rest := w.version.Root().Follow(at)
		violations = append(violations, schema.Violation{Node: n, At: at[:len(at)-len(rest)], Keyword: keyword, Key: err.Field, Err: err})
	}
	return violations
}
