// Package crdnames says which names a CRD claims and holds in its group, and which other CRDs hold them.
//
// It reads only a CRD's name, spec.group, spec.names and status.acceptedNames.
package crdnames

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Name is one name of a CRD. Within a group, kinds and list kinds share one space of names, and plurals,
// singulars and short names another.
type Name struct {
	// Key is equal for two names that conflict.
	Key  string
	Text string
	// At is the name's place in the manifest.
	At fieldpath.Pointer
}

// Claimed returns the names that a CRD asks for and that the API server has not yet accepted for it.
func Claimed(c *apiextensionsv1.CustomResourceDefinition) []Name {
	accepted := keySet(list(c.Spec.Group, &c.Status.AcceptedNames))
	return slices.DeleteFunc(list(c.Spec.Group, &c.Spec.Names), func(name Name) bool { return accepted[name.Key] })
}

// Held returns the names that no other CRD can get. An installed CRD holds those that were accepted for it,
// and a manifest those that it asks for.
func Held(c *apiextensionsv1.CustomResourceDefinition) []Name {
	if accepted := list(c.Spec.Group, &c.Status.AcceptedNames); len(accepted) > 0 {
		return accepted
	}
	return list(c.Spec.Group, &c.Spec.Names)
}

// Keys returns the keys of names, as an informer's index needs them.
func Keys(names []Name) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = name.Key
	}
	return keys
}

func keySet(names []Name) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name.Key] = true
	}
	return set
}

func list(group string, names *apiextensionsv1.CustomResourceDefinitionNames) []Name {
	var all []Name
	add := func(space, text string, at fieldpath.Pointer) {
		if text != "" {
			all = append(all, Name{Key: group + "/" + space + "/" + text, Text: text, At: fieldpath.Pointer{"spec", "names"}.Key(at...)})
		}
	}
	add("resource", names.Plural, fieldpath.Pointer{"plural"})
	add("kind", names.Kind, fieldpath.Pointer{"kind"})
	for i, name := range names.ShortNames {
		add("resource", name, fieldpath.Pointer{"shortNames"}.Index(i))
	}
	add("resource", names.Singular, fieldpath.Pointer{"singular"})
	add("kind", names.ListKind, fieldpath.Pointer{"listKind"})
	return all
}
