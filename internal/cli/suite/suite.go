// Package suite runs test suites for CRDs, in the format of github.com/openshift/api, with no cluster.
//
// Load turns files into a Plan. A case takes its steps against an API, which is package apiserver unless a test
// supplies a real server. The results then give the coverage of rules, and the objects for a conversion webhook.
package suite

import (
	"cmp"
	"fmt"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Suite is the cases of one document, which are about one CRD.
type Suite struct {
	Name   string
	CRD    *CRD
	Cases  []*Case
	Origin manifest.Origin
}

// List says where a case comes from, and with that which steps it takes.
type List string

// The lists of a suite, and the one for example objects that stand beside suites.
const (
	OnCreate List = "onCreate"
	OnUpdate List = "onUpdate"
	Examples List = "example"
)

// Case is one test. Running it changes none of its objects.
type Case struct {
	Suite *Suite
	List  List
	Name  string
	// At is the place in the suite's document.
	At fieldpath.Pointer

	// InitialCRD is the CRD under which Initial is written, if that is not the suite's.
	InitialCRD *CRD
	// Updated is nil unless the list is OnUpdate, and Expected if the stored object may be any.
	Initial, Updated, Expected         map[string]any
	ExpectedError, ExpectedStatusError string
}

// Title tells a case from one of the same name in the suite's other list.
func (c *Case) Title() string { return string(c.List) + ": " + c.Name }

// Describe writes a problem on one line, with its place.
func Describe(problem *manifest.Problem) string {
	line := fmt.Sprintf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	if problem.Help != "" {
		line += "; " + problem.Help
	}
	return line
}

func compareProblems(a, b *manifest.Problem) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}
