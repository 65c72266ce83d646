// Package upgrade judges an update or deletion of a CRD by the objects that are stored under it.
//
// [Compare] classifies every difference between two CRDs from the schemas alone. Only if something
// narrowed does [Update.Findings] read the objects and put each through the new CRD.
package upgrade

import "github.com/crdguard/crdguard/internal/core/pass"

// Checks lists this package's checks.
var Checks = []*pass.Check{
	DataLost, ObjectInvalid, ObjectFrozen, Unverified, Breaking, DefaultChanged, VersionRemoved, ClientsBroken,
	StorageMoved, ConversionMissing, Deleted,
}
