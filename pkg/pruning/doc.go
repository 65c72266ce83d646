// Package pruning checks a CRD for data that the API server drops without a word: content that a schema
// seems to keep and does not, fields that one version lacks, paths that lead to no field, and keys of the
// manifest itself. It also checks the status and scale subresources.
//
// Use [Check] in a unit test, or package engine for all checks and a policy.
package pruning

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Checks lists this package's checks.
var Checks = []*pass.Check{
	templateMetadata, preservationStopsShort, emptyObject, versionsDisagree, statusWithoutSchema, scalePath, printerColumn,
	statusInSomeVersions, statusSubresourceMissing, scaleReplicasOptional, scaleWithoutSelector, droppedKeys,
}

// Check runs this package's checks on a CRD.
func Check(c *crd.CRD) []check.Finding { return pass.Run(schema.Of(c), Checks...) }
