package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/core/schema"
)

// Validation starts the names of most markers. ItemValidation takes its place in those on a list that are for the items.
const (
	Validation     = "kubebuilder:validation:"
	ItemValidation = Validation + "items:"
)

// PreserveKeyword keeps the keys that a schema does not declare.
const PreserveKeyword = "x-kubernetes-preserve-unknown-fields"

var markerNames = map[string][]string{
	schema.RuleKeyword:               {Validation + "XValidation", "k8s:immutable", Validation + "ExactlyOneOf", Validation + "AtMostOneOf", Validation + "AtLeastOneOf"},
	PreserveKeyword:                  {"kubebuilder:pruning:PreserveUnknownFields", Validation + "XPreserveUnknownFields"},
	schema.ListTypeKeyword:           {"listType", "k8s:listType"},
	"x-kubernetes-list-map-keys":     {"listMapKey", "k8s:listMapKey"},
	"x-kubernetes-map-type":          {"mapType", "structType"},
	"x-kubernetes-embedded-resource": {Validation + "EmbeddedResource", Validation + "XEmbeddedResource"},
	"x-kubernetes-int-or-string":     {Validation + "XIntOrString"},
	"default":                        {"kubebuilder:default", "default"},
	"enum":                           {Validation + "Enum", "k8s:enum"},
	"nullable":                       {"nullable"},
	"required":                       {"required", Validation + "Required", "k8s:required"},

	// These are keys of a version or of the CRD, whose markers stand on the type of the kind.
	"status":                   {"kubebuilder:subresource:status"},
	"scale":                    {"kubebuilder:subresource:scale"},
	"additionalPrinterColumns": {"kubebuilder:printcolumn"},
	"selectableFields":         {"kubebuilder:selectablefield"},
	"storage":                  {"kubebuilder:storageversion"},
	"served":                   {"kubebuilder:unservedversion"},
	"deprecated":               {"kubebuilder:deprecatedversion"},
	"names":                    {"kubebuilder:resource"},
	"scope":                    {"kubebuilder:resource"},
}

// MarkerNames returns the markers from which controller-gen makes a keyword, the usual one first.
func MarkerNames(keyword string) []string {
	if names, listed := markerNames[keyword]; listed || keyword == "" {
		return names
	}
	return []string{Validation + strings.ToUpper(keyword[:1]) + keyword[1:], "k8s:" + keyword}
}

// Marker returns the marker, without its +, that gives a keyword a value; for rules, that is one rule. It is empty if there is none.
func Marker(keyword string, value any) string {
	switch keyword {
	case PreserveKeyword, "status":
		return MarkerNames(keyword)[0]
	case "maxItems", "maxLength", "maxProperties", "format":
		return fmt.Sprintf("%s=%v", MarkerNames(keyword)[0], value)
	case "pattern":
		return MarkerNames(keyword)[0] + "=" + Quote(fmt.Sprint(value), true)
	case "enum":
		listed, _ := value.([]any)
		return MarkerNames(keyword)[0] + "=" + enumArgument(listed)
	case schema.RuleKeyword:
		rule, _ := value.(map[string]any)
		return fmt.Sprintf("%s:rule=%q,message=%q", MarkerNames(keyword)[0], rule["rule"], rule["message"])
	default:
		return ""
	}
}

// ForItems returns the marker that does, on a list, for its items what the given one does for a field.
func ForItems(marker string) string {
	if marker == MarkerNames(PreserveKeyword)[0] {
		marker = MarkerNames(PreserveKeyword)[1]
	}
	return strings.Replace(marker, Validation, ItemValidation, 1)
}

// Quote writes a string as a marker's argument: between backquotes if that is wanted and possible.
func Quote(text string, backquotes bool) string {
	if backquotes && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

func enumArgument(values []any) string {
	arguments := make([]string, len(values))
	for i, value := range values {
		arguments[i] = fmt.Sprint(value)
		if text, isText := value.(string); isText && !isWord(text) {
			arguments[i] = strconv.Quote(text)
		}
	}
	return strings.Join(arguments, ";")
}

// isWord reports whether controller-gen reads a text without quotes as that same string.
func isWord(text string) bool {
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	return text != "" && text != "true" && text != "false" && !strings.ContainsFunc(text, isOther)
}
