package apply

import (
	"encoding/json"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/internal/core/token"
)

// progressAnnotation stands on a CRD between the first and the last step of an upgrade that has several.
// A user's token is for the whole upgrade, and does not fit the part that is left after an interruption.
const progressAnnotation = "crdguard.io/upgrade"

// progress is what a second run needs to know of the first. The admission webhook does not read it.
type progress struct {
	// Target is a digest of the versions that the upgrade leads to.
	Target string `json:"target"`
	// Accepted holds the check and field of each error that the user accepted.
	Accepted []string `json:"accepted,omitempty"`
	// Lost holds the fields whose loss the user accepted, or was warned of.
	Lost []string `json:"lost,omitempty"`
}

func targetOf(final *writer.CRD) string { return token.Digest(valueAt(final.Manifest, versionsPath)) }

// readProgress returns what an interrupted upgrade to the same versions has recorded, and whether there was one.
func readProgress(installed, final *writer.CRD) (progress, bool) {
	var recorded progress
	err := json.Unmarshal([]byte(installed.Definition().Annotations[progressAnnotation]), &recorded)
	if err != nil || recorded.Target != targetOf(final) {
		return progress{Target: targetOf(final)}, false
	}
	return recorded, true
}

func (p progress) String() string { return text.ShowWhole(p) }
