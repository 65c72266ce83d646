package upgrade_test

import (
	"strings"
	"testing"

	"github.com/crdguard/crdguard/pkg/upgrade"
)

func TestAManagersVersionThatCannotHoldTheObjectBreaksServerSideApply(t *testing.T) {
	const (
		size    = "properties: {size: {type: number}}"
		zone    = "properties: {size: {type: number}, zone: {type: string}}"
		tags    = "properties: {tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}}"
		keepAll = ", x-kubernetes-preserve-unknown-fields: true"
	)
	unservedAs := func(typeName string) string {
		return versions(version("v1", "", "properties: {size: {type: "+typeName+"}}"), version("v2", "served storage", size))
	}
	managedByV1 := func(spec string) string {
		return "metadata: {name: w, uid: u, managedFields: [{apiVersion: example.com/v1}]}\nspec: " + spec
	}
	oneSet, twoSets := versions(version("v1", "served storage", tags)), versions(version("v1", "served storage", tags), version("v2", "served", tags))
	for name, test := range map[string]struct {
		before, after string
		cluster       views
		fails         bool
	}{
		"a number becomes a string":    {unservedAs("number"), unservedAs("string"), views{"v2": managedByV1("{size: 1.5}")}, true},
		"a number becomes an object":   {unservedAs("number"), unservedAs("object"), views{"v2": managedByV1("{size: 1.5}")}, true},
		"an integer is still a number": {unservedAs("number"), unservedAs("integer"), views{"v2": managedByV1("{size: 1.5}")}, false},
		"no manager has the version":   {unservedAs("number"), unservedAs("string"), views{"v2": named + "spec: {size: 1.5}"}, false},
		"repeated items are converted": {oneSet, twoSets, views{"v1": managedByV1("{tags: [a, a]}")}, true},
		"distinct items are converted": {oneSet, twoSets, views{"v1": managedByV1("{tags: [a, b]}")}, false},
		"an object that took any field declares its first": {
			versions(version("v1", "", "properties: {}"), version("v2", "served storage", zone)),
			versions(version("v1", "", tags), version("v2", "served storage", zone)),
			views{"v2": managedByV1("{zone: a}")}, true,
		},
		"a version that is not preferred shows one more field": {
			versions(version("v1", "", size), version("v2", "served", size), version("v3", "served storage", zone)),
			versions(version("v1", "", size), version("v2", "served", size+keepAll), version("v3", "served storage", zone)),
			views{"v3": managedByV1("{zone: a}")}, true,
		},
	} {
		report := upgrade.Review(t.Context(), decode(t, test.before), decode(t, test.after), upgrade.Options{Cluster: upgrade.Cluster{Objects: test.cluster}})
		if strings.Contains(lines(report), "would fail server-side apply") != test.fails || errorsOf(report) != "" {
			t.Errorf("%s: got %s", name, lines(report))
		}
	}
}
