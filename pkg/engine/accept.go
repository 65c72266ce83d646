package engine

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// AcceptAnnotation holds the tokens, parted by commas, of the harm that a CRD's owner has accepted.
const AcceptAnnotation = "crdguard.io/accept"

// acceptedTokens returns the tokens in the annotation of each CRD that is not nil.
func acceptedTokens(crds ...*crd.CRD) (tokens []string) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for _, c := range crds {
		if c != nil {
			tokens = append(tokens, strings.FieldsFunc(c.Definition().Annotations[AcceptAnnotation], isSeparator)...)
		}
	}
	return tokens
}

// acceptOrOffer lowers the verdict's errors to warnings if a token of the request covers their harms.
// Otherwise it adds to each the command that accepts them.
func (e *Engine) acceptOrOffer(verdict *Verdict, request Request, subject token.Subject, harms []token.Harm) {
	var reasons []string
	for _, given := range append(acceptedTokens(request.Old, request.New), request.Accept...) {
		accepts, why := subject.Check(given, harms, e.now())
		verdict.Accepted = verdict.Accepted || accepts
		if why != "" {
			reasons = append(reasons, why)
		}
	}
	verdict.Token = subject.Portable()
	if request.Phase == Validating {
		verdict.Token = subject.Limited(shownOf(harms, request.HideObjects), e.now())
	}

	acceptedBy := "a token"
	if len(request.Accept) == 0 {
		acceptedBy = "the annotation " + AcceptAnnotation
	}
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		if f.Severity != check.Error {
			continue
		}
		f.Acceptable = true
		if verdict.Accepted {
			f.Accept(acceptedBy)
			continue
		}
		if len(reasons) > 0 {
			f.Note = joinClauses(reasons[0], f.Note)
		}
		f.SetAcceptCommand(acceptCommand(request.Old, verdict.Token))
	}
}

// shownOf leaves the counts out for a reader who is not shown them, since a token can be read.
func shownOf(harms []token.Harm, hideCounts bool) []token.Harm {
	harms = slices.Clone(harms)
	if hideCounts {
		for i := range harms {
			harms[i].Count = token.Uncounted
		}
	}
	return harms
}

func joinClauses(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

func acceptCommand(old *crd.CRD, token string) string {
	name := old.Name()
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		name = "NAME" // A manifest's name can be any text, and this line is meant for a shell.
	}
	command := fmt.Sprintf("kubectl annotate crd %s %s=%s", name, AcceptAnnotation, token)
	if _, annotated := old.Definition().Annotations[AcceptAnnotation]; annotated {
		command += " --overwrite"
	}
	return command
}
