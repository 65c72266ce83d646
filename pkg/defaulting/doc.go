// Package defaulting checks a CRD's defaults and the metadata of its embedded resources, where the API
// server does not look: under additionalProperties, after the defaults below a default are filled in,
// against the constraints of the parent, and through metadata coercion.
//
// Use [Check] in a unit test, or package engine for all checks and a policy.
package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Checks lists this package's checks.
var Checks = []*pass.Check{
	Invalid, Pruned, conflict, differsBetweenVersions, wrappedInQuotes, neverApplied, skippedByNull,
	metadataDefaultDropped, metadataFieldImpossible, nameImpossible, templateMarkedEmbedded,
}

// Check runs this package's checks on a CRD.
func Check(c *crd.CRD) []check.Finding { return pass.Run(schema.Of(c), Checks...) }
