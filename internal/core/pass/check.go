package pass

import (
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/pkg/check"
)

// Check is one kind of fault. The explain command and the reference page are generated from it.
type Check struct {
	// Name is the identifier in reports and in the policy file.
	Name string
	// Severity is the usual one; Explanation says when a finding gets another.
	Severity check.Severity
	// Summary is one line.
	Summary string
	// Explanation says why the fault matters.
	Explanation string
	// Example is YAML that has the fault. Tests run it; fixture.Example describes its form.
	Example string
	// Remedy says how to fix it.
	Remedy string

	// Run looks for the fault in one CRD. It is nil for a check that needs more, such as stored objects.
	Run func(*Pass)
	// Propose returns edits that may remove a finding, the best first. It is nil for a check that has none.
	Propose func(Fault) []patch.Proposal
}

// New returns a finding of this check at its usual severity.
func (c *Check) New(message string) check.Finding {
	return check.Finding{Check: c.Name, Severity: c.Severity, Message: message}
}
