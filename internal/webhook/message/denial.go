package message

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

// MaxErrors is how many errors a denial describes. It counts the others.
const MaxErrors = 20

// Denial says why a write of a CRD is denied, and ends with the ways forward: client-side kubectl prints
// its whole patch first, so the end is what stays on the screen.
func Denial(operation admissionv1.Operation, name string, errs []check.Finding) string {
	lines := []string{opening(operation, printable(name, maxName))}
	for i := range min(len(errs), MaxErrors) {
		lines = append(lines, fmt.Sprintf("* %s: %s", Place(&errs[i]), Describe(&errs[i])))
	}
	if len(errs) > MaxErrors {
		lines = append(lines, "* "+omitted(len(errs)-MaxErrors))
	}

	var command string
	var unacceptable []check.Finding
	for i := range errs {
		if errs[i].AcceptCommand != "" {
			command = errs[i].AcceptCommand
		} else {
			unacceptable = append(unacceptable, errs[i])
		}
	}
	if len(unacceptable) > 0 {
		lines = append(lines, "If you cannot change the CRD, add this to crdguard's policy (`config` in its chart's values), with your reason:", "exemptions:")
		lines = append(lines, exemptions(name, unacceptable)...)
	}
	if command != "" {
		lines = append(lines, fmt.Sprintf("To accept what this does to stored objects, run this command and repeat the %s:", noun(operation)), "  "+command)
	}
	// Helm goes on after an error on the same line, so the last line must not be one that people copy.
	lines = append(lines, fmt.Sprintf("`crdguard explain %s` tells more.", errs[0].Check))
	return strings.Join(lines, "\n")
}

func opening(operation admissionv1.Operation, name string) string {
	denied := fmt.Sprintf("the %s of the CRD %s is denied:", noun(operation), name)
	if operation != admissionv1.Delete {
		return denied
	}
	return "if you did not ask to delete this CRD, do not accept its deletion. `kubectl apply --force` and Flux's `force` " +
		"delete a CRD whose update was refused, and its objects go with it: apply without force to see that refusal.\n" +
		"Otherwise, here is why " + denied
}

func noun(operation admissionv1.Operation) string {
	switch operation {
	case admissionv1.Create:
		return "creation"
	case admissionv1.Delete:
		return "deletion"
	default:
		return "update"
	}
}

// exemptions returns the items of a policy's list that lift all the errors. Where there are too many to
// show, or a field is too long, an item covers its check in the whole CRD.
func exemptions(name string, errs []check.Finding) []string {
	var items []string
	for i := range errs {
		keys := fmt.Sprintf("crd: %s, check: %s", nameForShell(name), errs[i].Check)
		if field := errs[i].Field; field != "" && len(field) <= maxPlace && len(errs) <= MaxErrors {
			keys += ", field: " + yamlString(field)
		}
		item := fmt.Sprintf("- {%s, reason: WHY}", keys)
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// yamlString quotes any text for YAML, which has Go's escapes. Spaces are escaped too, so that
// WithoutForceTriggers finds nothing to change.
func yamlString(value string) string {
	return text.Printable(strings.ReplaceAll(strconv.QuoteToASCII(value), " ", `\x20`))
}
