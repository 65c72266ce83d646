package upgrade

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// The checks in this file are for an API's author, whose users' objects are in other people's clusters.

const breakRemedy = "Undo the change, or make it in a new version. If it is meant, record it with a reason in the baseline."

var breaksObjects = &pass.Check{
	Name:     "breaks-objects",
	Severity: check.Error,
	Summary:  "A change refuses, prunes or alters an object that the last release accepts.",
	Explanation: "`crdguard breaking` reports it, with such an object as the witness. For a rule with oldSelf the witness " +
		"is an update. A default that is added to a field, changed or removed alters the objects that leave the field out.",
	Example: `# Released
size: {type: integer, maximum: 100}
---
# After
size: {type: integer, maximum: 32}`,
	Remedy: breakRemedy,
}

var breakUnproven = &pass.Check{
	Name:     "break-not-ruled-out",
	Severity: check.Error,
	Summary:  "A change may break objects: no witness shows it, and no proof rules it out.",
	Explanation: "`crdguard breaking` reports it. The proof for a rule does not look inside arithmetic, functions or " +
		"nested loops, and the search for a witness is bounded.",
	Example: `# Released
size: {type: integer, minimum: 0, maximum: 9}
---
# After
size:
  type: integer
  minimum: 0
  maximum: 9
  x-kubernetes-validations: [{rule: self * self < 100}]`,
	Remedy: "Read the change. If every object that was valid still is, record it with that reason in the baseline.",
}

var breaksClients = &pass.Check{
	Name:     "breaks-clients",
	Severity: check.Error,
	Summary:  "A change takes away something that clients of the last release use.",
	Explanation: "`crdguard breaking` reports a CRD, served version, subresource, name or selectable field that is removed, " +
		"and a status subresource that is added. It is a warning if the version was deprecated, or if server-side apply only " +
		"merges a field in another way.",
	Example: `# Released
spec:
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
---
# After
spec:
  names: {kind: Widget, plural: widgets}`,
	Remedy: "Keep it, and deprecate a version for a release before it goes. If it is meant, record it with a reason in the baseline.",
}

var guaranteeLost = &pass.Check{
	Name:     "guarantee-lost",
	Severity: check.Warning,
	Summary:  "Programs that read the objects can meet something that the last release ruled out.",
	Explanation: "`crdguard breaking` reports a field that is no longer required or immutable, can be null, has a wider " +
		"type, or has a new enum value. No object breaks, and a controller that relied on the old schema may.",
	Example: `# Released
mode: {type: string, enum: [Fast, Safe]}
---
# After
mode: {type: string, enum: [Fast, Safe, Slow]}`,
	Remedy: "Mention it in the release notes.",
}
