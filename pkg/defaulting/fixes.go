package defaulting

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
)

// proposeDroppingDefault is advised only after its trial: rules that count on the default fail to run without it.
func proposeDroppingDefault(f pass.Fault) []patch.Proposal {
	if !f.Node.HasDefault() {
		return nil
	}
	return []patch.Proposal{{
		Description: "drop the default of " + f.Node.Field(),
		Edits:       []patch.Edit{{Op: patch.Remove, At: f.Keyword("default")}},
		Hint:        "the controller must then apply it; or " + f.Help,
		Otherwise:   f.Help,
	}}
}
