// Package rules checks a CRD's CEL rules: their estimated cost, with bounds that make it fit, the ways
// in which a rule that compiles still fails on an object that the schema allows, and rules that refuse too much.
package rules

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Refusals lists the checks for what the API server refuses by itself.
var Refusals = []*pass.Check{OverBudget, LibraryTooNew}

// Checks lists the checks for faults that the API server accepts.
var Checks = []*pass.Check{rulesImpossible, onlyEmpty, enumUnusable, NearBudget, failsToRun, messageFails, immutabilityBypass, runtimeCost}

// Check runs all of this package's checks on a CRD.
func Check(c *crd.CRD) []check.Finding {
	return check.Merge(append(pass.Run(schema.Of(c), Refusals...), pass.Run(schema.Of(c), Checks...)...))
}
