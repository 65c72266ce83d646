package counterexample

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/pkg/check"
)

func write(ctx context.Context, v *schema.Version, stored, object map[string]any) apiserver.Result {
	result, _ := apiserver.Server{CRD: v.CRD, Unconfirmed: true}.WriteWithStatus(ctx, object, stored)
	return result
}

// show returns the witness if the old CRD accepts an object, as a create or as an update of before, and the change
// makes the new one treat it differently.
func (s *search) show(ctx context.Context, before, object map[string]any) *Witness {
	var stored map[string]any
	claim := check.Claim{Outcome: check.Refused}
	if before != nil {
		created := write(ctx, s.from, nil, before)
		if created.Refused() {
			return nil
		}
		stored, claim.Before = created.Stored, []map[string]any{before}
	}
	was := write(ctx, s.from, stored, object)
	if was.Refused() {
		return nil
	}

	request := object
	if s.from.Name != s.to.Name {
		// Clients of the other version meet the object by reading it.
		read, err := apiserver.Server{CRD: s.to.CRD}.Read(ctx, was.Stored, s.to)
		if err != nil {
			return nil
		}
		request, claim.ReadAs = read, s.to.Name
		if difference, altered := s.alteration(was.Object, read); altered {
			return &Witness{Object: object, Claim: withDifference(claim, difference)}
		}
	}
	is := write(ctx, s.to, stored, request)
	decoded := s.decoded(request)
	if is.Refused() && slices.ContainsFunc(append(is.Violations, s.unmaskedViolations(decoded, before)...), s.isBehind) {
		return &Witness{Object: object, Claim: claim}
	}

	if is.Refused() {
		// Another change refuses the object, which this one would alter.
		if _, altered := s.alteration(was.Object, decoded); altered {
			return &Witness{Object: object, Claim: claim}
		}
	} else if difference, altered := s.alteration(was.Object, is.Object); altered {
		return &Witness{Object: object, Claim: withDifference(claim, difference)}
	}
	return nil
}

func withDifference(claim check.Claim, difference jsonvalue.Change) check.Claim {
	claim.Outcome, claim.At, claim.Value = check.Stored, difference.At, difference.After
	if difference.Removed {
		claim.Outcome = check.Missing
	}
	return claim
}

// alteration returns the first difference between two states of an object that the change is the cause of.
func (s *search) alteration(was, is map[string]any) (difference jsonvalue.Change, found bool) {
	differences := jsonvalue.Changes(was, is)
	if i := slices.IndexFunc(differences, s.isAltered); i >= 0 {
		return differences[i], true
	}
	return difference, false
}

func (s *search) decoded(object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	s.to.Root().PruneStored(object)
	s.to.Root().ApplyDefaults(object)
	return object
}

// unmaskedViolations runs the change's rule even where another fault keeps the API server from running any.
func (s *search) unmaskedViolations(decoded, before map[string]any) []schema.Violation {
	violations := s.to.Root().Violations(decoded)
	if s.change.Rule == nil {
		return violations
	}
	var old any
	if before != nil {
		old = s.decoded(before)
	}
	runner := celrule.Runner{Only: func(r *schema.Rule) bool { return r == s.change.Rule }}
	return append(violations, runner.Run(s.to.Root(), decoded, old)...)
}

// exactKeywords are those of changes that can break only the keyword itself.
var exactKeywords = []string{
	"required", "enum", "pattern", "minimum", "maximum", "multipleOf", "allOf", "anyOf", "oneOf", "not",
	"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties",
}

// isBehind reports whether the change is a cause of a violation.
func (s *search) isBehind(v schema.Violation) bool {
	c := s.change
	switch {
	case v.Rule != nil || c.Keyword == schema.RuleKeyword:
		return v.Rule != nil && v.Rule == c.Rule
	case c.Kind == schemadiff.Subresource:
		return v.Keyword == schema.ScaleKeyword || overlap(v.Steps(), c.Path)
	case slices.Contains(exactKeywords, c.Keyword):
		return slices.Equal(v.Steps(), c.Path) && (v.Keyword == c.Keyword || v.Keyword == "format")
	default:
		return overlap(v.Steps(), c.Path)
	}
}

func (s *search) isAltered(difference jsonvalue.Change) bool {
	if difference.At[0] == "apiVersion" || difference.At[0] == "metadata" {
		return false
	}
	field := s.from.Root().StepsOf(difference.At)
	if s.change.Kind == schemadiff.Default {
		return overlap(field, s.change.Path)
	}
	return s.change.Effects&schemadiff.Prunes != 0 && !difference.Added && overlap(field, s.change.Path)
}

func overlap(a, b fieldpath.Pointer) bool { return a.Within(b) || b.Within(a) }
