package report

import "regexp"

// This file holds the words of the sentences in baselines of format 1. They describe files that exist, and so
// must not follow the messages of the checks.

// ownRefusal matches the sentences that stood in place of the API server's reason for refusing a CRD.
var ownRefusal = regexp.MustCompile(`^(the field has no type|the list has no items|the version has no schema|a key of a map-type list|` +
	`uniqueItems: true|an object cannot have both|the rule reads oldSelf inside|metadata.name must be the plural|` +
	`exactly one version must|the annotations are longer|the root's metadata|the schema of the root's metadata)`)

// abridgedList matches a list that does not name all its items.
var abridgedList = regexp.MustCompile(` and \d+ more\b`)

// failureWords has the words for each way in which an expression fails to run.
var failureWords = map[string][]string{
	"missing-field": {"is not set"},
	"missing-key":   {"lacks the key"},
	"short-list":    {"is too short"},
	"empty-list":    {"is empty"},
	"no-old-value":  {"has no old value"},
	"zero-divisor":  {"is 0"},
	"unconvertible": {"the conversion does not"},
	"null":          {"is null"},
	"integer":       {"is an integer"},
	"string":        {"is a string"},
	"unusable-text": {"no usable text"},
}

// changeWords has the words for a change of each keyword of a CRD.
var changeWords = map[string][]string{
	"properties":           {"is removed", "is now declared", "now has constraints"},
	"additionalProperties": {"a schema for its values", "no longer keeps the values", "no longer preserves"},
	"nullable":             {"be null"},
	"enum":                 {"no longer allows", "is now limited to"},
	"required":             {"now requires"},
	"format":               {"format", "the range of"},
	"version":              {"is removed"},
	"storage":              {"storage version moves"},
	"shortNames":           {"short name"},
	"categories":           {"category"},
	"listKind":             {"list kind"},
	"selectableFields":     {"no longer selectable"},
	"specReplicasPath":     {"scale subresource"},
	"statusReplicasPath":   {"scale subresource"},
	"labelSelectorPath":    {"scale subresource"},

	"x-kubernetes-validations":             {"the rule `", "a rule to `"},
	"x-kubernetes-preserve-unknown-fields": {"no longer preserves", "no longer keeps the values"},
	"x-kubernetes-embedded-resource":       {"embedded resource"},
	"x-kubernetes-list-type":               {"list type", "its keys"},
	"x-kubernetes-map-type":                {"map type"},
}

// otherWords has the words for the constraints that a stored object breaks, and for the remaining tags.
var otherWords = map[string][]string{
	"multipleOf":                     {"multiple of"},
	"x-kubernetes-list-type":         {"duplicate entries"},
	"x-kubernetes-embedded-resource": {"embedded resource"},

	"call":    {"actual cost limit exceeded"},
	"request": {"running out of cost budget"},
	"several": {" and "},
}
