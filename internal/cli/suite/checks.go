package suite

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

// Checks describes the findings of a run of suites. They are not the engine's: no policy changes them.
var Checks = []*pass.Check{caseFailed, ruleUntested, coverageTooLow, conversionFails, conversionLosesData, conversionInvalid, conversionChangesMetadata}

var caseFailed = &pass.Check{
	Name:        "case-failed",
	Severity:    check.Error,
	Summary:     "A test case did not end as it expects.",
	Explanation: "A write was accepted, refused or stored in another way than the case says, or an example object was refused.",
	Remedy:      "Correct the CRD or the case. The wording of errors depends on --kubernetes-version.",
}

var ruleUntested = &pass.Check{
	Name:        "rule-untested",
	Severity:    check.Note,
	Summary:     "No case saw a CEL rule pass, or none saw it refuse.",
	Explanation: "A rule that no case breaks can be deleted, or be always true, and the suites still pass.",
	Remedy:      "Add a case, or let --generate write one.",
}

var coverageTooLow = &pass.Check{
	Name:        "coverage-too-low",
	Severity:    check.Error,
	Summary:     "Fewer CEL rules are covered than --min-coverage asks for.",
	Explanation: "A rule is covered once one case has seen it pass, and one has seen it refuse.",
	Remedy:      "Add cases, or let --generate write them.",
}

var conversionFails = &pass.Check{
	Name:        "conversion-fails",
	Severity:    check.Error,
	Summary:     "The conversion webhook fails on a valid object.",
	Explanation: "One such stored object makes every list through the other version fail.",
	Remedy:      "Convert every object that the schema allows, or tighten the schema.",
}

var conversionLosesData = &pass.Check{
	Name:        "conversion-loses-data",
	Severity:    check.Error,
	Summary:     "A value does not return from another version.",
	Explanation: "Storing the object in that version, or any write by a client of that version, erases or changes the value.",
	Remedy:      "Convert the field in both directions. Keep in an annotation what the other version has no field for.",
}

var conversionInvalid = &pass.Check{
	Name:        "conversion-result-invalid",
	Severity:    check.Error,
	Summary:     "The conversion webhook turns a valid object into an invalid one.",
	Explanation: "The API server does not validate what it converts. A client of that version gets an object that it could not create again.",
	Remedy:      "Correct the conversion, or make the two schemas agree.",
}

var conversionChangesMetadata = &pass.Check{
	Name:     "conversion-changes-metadata",
	Severity: check.Error,
	Summary:  "The conversion webhook changes an object's metadata.",
	Explanation: "The API server refuses another name, namespace or UID, and stores changed labels and annotations. " +
		"An added label is a warning, and so is any other change, which the API server ignores. An added annotation is not reported.",
	Remedy: "Copy the whole metadata to the converted object.",
}
