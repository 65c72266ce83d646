package apiserver

import (
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// NeverRatcheted reports whether the API server also refuses an update that leaves the value alone, such as the
// removal of a finalizer. It lets other violations pass for as long as the value does not change.
func NeverRatcheted(v *schema.Violation) bool {
	return v.Err != nil || v.Rule != nil && celrule.Test(v.Rule).UsesOldSelf || v.Node.Step == schema.Root
}
