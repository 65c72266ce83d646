// Package validation gives the API server's own verdict on a CRD or a custom resource, in plain words and
// at the right field, and checks for schemas that contradict themselves, patterns that do not mean what
// they say, and names and versions that mislead clients.
//
// Use [Check] and [Object] in a unit test, or package engine for all checks and a policy.
package validation

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Refusals lists the checks for what the API server refuses by itself.
var Refusals = []*pass.Check{Refused, TooLargeToStore}

// Checks lists the checks for faults that the API server accepts.
var Checks = []*pass.Check{
	boundsImpossible, enumImpossible, junctorsImpossible, rangeOverflow, requiredImpossible, setOfObjects, unknownFormat, stringConstraintOnList,
	patternAlternation, patternMatchesEverything, patternDoubleEscaped, patternAccidentalRange,
	rootItemsField, conditionsAtomic, clusterScopedInAll, hidesBuiltIn, hiddenByBuiltIn, conversionCAInvalid, deprecatedPreferred,
	TooLargeToApply,
}

// Check runs all of this package's checks on a CRD.
func Check(c *crd.CRD) []check.Finding {
	return check.Merge(append(pass.Run(schema.Of(c), Refusals...), pass.Run(schema.Of(c), Checks...)...))
}
