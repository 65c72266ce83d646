// Package upgrade reviews an update or a deletion of a CRD by the objects that are stored under it.
// Call it through package engine, with a [Cluster] that gives those objects.
package upgrade

import "github.com/crdguard/crdguard/internal/core/pass"

// Checks lists this package's checks.
var Checks = []*pass.Check{
	dataLost, objectInvalid, objectFrozen, unverified, breaking, defaultChanged, versionRemoved, clientsBroken,
	storageMoved, conversionMissing, deleted,
	breaksObjects, breakUnproven, breaksClients, guaranteeLost,
}
