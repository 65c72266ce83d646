package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// AcceptAnnotation holds the tokens, parted by commas, of the harm that a CRD's owner has accepted.
const AcceptAnnotation = "crdguard.io/accept"

// tokenFor stands for the changes behind the errors. It leaves out counts and outcomes, which differ from
// one try and one cluster to the next. It is empty if there is no error.
func tokenFor(findings []check.Finding) string {
	var causes []string
	for i := range findings {
		if f := &findings[i]; f.Severity == check.Error {
			causes = append(causes, fmt.Sprintf("%q %q", f.CRD, f.Cause))
		}
	}
	if len(causes) == 0 {
		return ""
	}
	slices.Sort(causes)
	digest := sha256.Sum256([]byte(strings.Join(slices.Compact(causes), "\n")))
	// The letter keeps YAML from reading a token as a number.
	return "t" + hex.EncodeToString(digest[:6])
}

func acceptedTokens(crds ...*crd.CRD) (tokens []string) {
	for _, c := range crds {
		tokens = append(tokens, strings.FieldsFunc(c.Definition().Annotations[AcceptAnnotation], func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return tokens
}

// acceptOrOffer lowers the errors to warnings if their token, or a wider one, is accepted. Otherwise it
// adds to each the command that accepts them.
func acceptOrOffer(findings []check.Finding, stored *crd.CRD, accepted []string, wider ...string) []check.Finding {
	token := tokenFor(findings)
	isAccepted := slices.ContainsFunc(append(wider, token), func(t string) bool { return slices.Contains(accepted, t) })
	for i := range findings {
		switch f := &findings[i]; {
		case f.Severity != check.Error:
		case isAccepted:
			f.Severity, f.Note, f.Help = check.Warning, "accepted by the annotation "+AcceptAnnotation, ""
		default:
			f.Help = strings.TrimPrefix(f.Help+"; to go ahead anyway: "+acceptCommand(stored, token), "; ")
		}
	}
	check.Sort(findings)
	return findings
}

func acceptCommand(stored *crd.CRD, token string) string {
	name := stored.Name()
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		name = "NAME" // A manifest's name can be any text, and this line is meant for a shell.
	}
	command := fmt.Sprintf("kubectl annotate crd %s %s=%s", name, AcceptAnnotation, token)
	if _, annotated := stored.Definition().Annotations[AcceptAnnotation]; annotated {
		command += " --overwrite"
	}
	return command
}
