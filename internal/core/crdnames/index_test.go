package crdnames_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/crdnames"
)

type definition = apiextensionsv1.CustomResourceDefinition

func manifest(group, plural, kind string, shortNames ...string) *definition {
	c := &definition{}
	c.Name, c.Spec.Group = plural+"."+group, group
	c.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind, ShortNames: shortNames}
	return c
}

func installed(c *definition, acceptedShortNames ...string) *definition {
	c.Status.AcceptedNames = c.Spec.Names
	c.Status.AcceptedNames.ShortNames = acceptedShortNames
	return c
}

func TestConflicts(t *testing.T) {
	var index crdnames.Index
	index.Add(manifest("a.io", "packs", "Pack", "pk"))
	index.Add(manifest("a.io", "packs", "Pack", "pk"))
	index.Add(manifest("a.io", "parks", "Park", "pk"))
	index.Add(installed(manifest("a.io", "boxes", "box", "bx", "refused"), "bx"))
	for name, test := range map[string]struct {
		crd  *definition
		want string
	}{
		"one conflict a holder":    {manifest("a.io", "others", "Pack", "pk", "bx"), "kind packs.a.io, shortNames.1 boxes.a.io"},
		"short name and plural":    {manifest("a.io", "others", "Other", "packs"), "shortNames.0 packs.a.io"},
		"not with itself":          {manifest("a.io", "packs", "Pack", "pk"), "shortNames.0 parks.a.io"},
		"another group":            {manifest("b.io", "packs", "Pack", "pk"), ""},
		"kinds are another space":  {manifest("a.io", "others", "Other", "box"), ""},
		"a name that was not won":  {manifest("a.io", "others", "Other", "refused"), ""},
		"a name that it has still": {installed(manifest("a.io", "others", "Other", "pk"), "pk"), ""},
	} {
		var got []string
		for _, conflict := range index.Conflicts(test.crd) {
			got = append(got, fmt.Sprint(conflict.Name.At[2:], " ", conflict.Holder.Name))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestThousandsOfClaimsOnOneNameHaveOneNeighbourEach(t *testing.T) {
	var index crdnames.Index
	for i := range 5000 {
		c := manifest("a.io", fmt.Sprint("things", i), fmt.Sprint("Thing", i), "th")
		if got, want := len(index.Neighbours(c)), min(i, 1); got != want {
			t.Fatalf("CRD %d has %d neighbours, want %d", i, got, want)
		}
		index.Add(c)
	}
}
