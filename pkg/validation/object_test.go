package validation_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/validation"
	"github.com/crdguard/crdguard/test/fixture"
)

func objectFindings(t *testing.T, release schema.Release, properties, keys string) []check.Finding {
	t.Helper()
	object := fixture.Widget("w", map[string]any{})
	maps.Copy(object, fixture.Parse(t, keys))
	_, findings := validation.Object(fixture.SchemaFor(t, fixture.Fragment(t, properties), release), object, nil)
	if len(findings) != 1 {
		t.Fatalf("got %+v, want one finding", findings)
	}
	return findings
}

func TestAnObjectsFaultHasTheReleasesWordingAndOneIdentity(t *testing.T) {
	for _, row := range []struct{ field, value, oldest, newest string }{
		{"{type: string, maxLength: 1}", "ab", "Too long: may not be longer than 1", "Too long: may not be more than 1 byte"},
		{"{type: array, maxItems: 1, items: {type: integer}}", "[1, 2]", "Too many: 2: must have at most 1 items", "Too many: 2: must have at most 1 item"},
		{"{type: integer, x-kubernetes-validations: [{rule: self < 7}]}", "7", `Invalid value: "integer": failed rule: self < 7`, "Invalid value: 7: failed rule: self < 7"},
		{
			"{type: array, x-kubernetes-list-type: set, items: {type: array, items: {type: integer}}}", "[[1], [1]]",
			"Duplicate value: []interface {}{1}", "Duplicate value: [1]",
		},
	} {
		oldest := objectFindings(t, schema.OldestRelease, "a: "+row.field, "spec: {a: "+row.value+"}")[0]
		newest := objectFindings(t, schema.NewestRelease, "a: "+row.field, "spec: {a: "+row.value+"}")[0]
		if !strings.HasSuffix(oldest.Message, row.oldest) || !strings.HasSuffix(newest.Message, row.newest) || oldest.Cause != newest.Cause {
			t.Errorf("got %q for %s and %q for %s", oldest.Message, oldest.Cause, newest.Message, newest.Cause)
		}
	}
}

func TestObjectMessagesAreReadable(t *testing.T) {
	const owner = "{apiVersion: v1, kind: Pod, uid: '1', controller: true, name: "
	for _, release := range []schema.Release{schema.OldestRelease, schema.NewestRelease} {
		owners := objectFindings(t, release, "a: {type: string}", "metadata: {name: w, ownerReferences: ["+owner+"a}, "+owner+"b}]}")[0]
		if strings.Contains(owners.Message, "0x") || !strings.Contains(owners.Message, `"controller":true`) {
			t.Errorf("two controllers: %s", owners.Message)
		}
		if empty := objectFindings(t, release, "a: {type: string}", "spec: {'': a}")[0]; empty.Message != `unknown field "spec."` || empty.Field != `spec.""` {
			t.Errorf("an empty key: %s at %s", empty.Message, empty.Field)
		}
	}
}
