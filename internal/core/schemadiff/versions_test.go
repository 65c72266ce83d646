package schemadiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// versions builds a CRD from lines like "v1* {schema of spec}". A star marks storage, and a dash a version that is not served.
func versions(t *testing.T, lines ...string) map[string]any {
	t.Helper()
	var entries []string
	for _, line := range lines {
		head, spec, _ := strings.Cut(line, " ")
		entries = append(entries, fmt.Sprintf(
			"{name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}",
			strings.TrimRight(head, "*-"), !strings.Contains(head, "-"), strings.Contains(head, "*"), spec))
	}
	return fixture.Fragment(t, "versions: ["+strings.Join(entries, ", ")+"]")
}

func withWebhook(t *testing.T, manifest map[string]any, clientConfig string) map[string]any {
	t.Helper()
	manifest["spec"].(map[string]any)["conversion"] = fixture.Parse(t, "{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+clientConfig+"}}")
	return manifest
}

const (
	onlyA     = "properties: {a: {type: string}}"
	aAndB     = "properties: {a: {type: string}, b: {type: string}}"
	defaultB  = "properties: {a: {type: string}, b: {type: string, default: x}}"
	narrowB   = "properties: {a: {type: string}, b: {type: string, enum: [x]}}"
	immutable = ", x-kubernetes-validations: [{rule: self == oldSelf}]"
	notBoth   = ", x-kubernetes-validations: [{rule: '!has(self.a) || !has(self.b)'}]"
	service   = "{service: {name: convert, namespace: one}}"
)

func TestChangesAcrossVersions(t *testing.T) {
	for name, test := range map[string]struct {
		before, after []string
		want          string
	}{
		"a new field in two versions": {
			[]string{"v1* " + onlyA, "v2 " + onlyA}, []string{"v1* " + aAndB, "v2 " + aAndB},
			"spec.b is added\nspec.b is added",
		},
		"a stored field is shown, and narrower": {
			[]string{"v1* " + aAndB, "v2 " + onlyA}, []string{"v1* " + aAndB, "v2 " + narrowB},
			"spec.b is added\n" + `!spec.b is now limited to ["x"] against v1, whose stored values v2 now shows`,
		},
		"a stored field is shown to a new rule": {
			[]string{"v1* " + aAndB, "v2 " + onlyA}, []string{"v1* " + aAndB, "v2 " + aAndB + notBoth},
			"spec.b is added\n!spec gets the rule `!has(self.a) || !has(self.b)`",
		},
		"a stored default meets the rule of another version": {
			[]string{"v1* " + aAndB, "v2 " + aAndB + notBoth}, []string{"v1* " + defaultB, "v2 " + aAndB + notBoth},
			`spec.b gets the default "x"` + "\n" + `!spec.b gets the default "x" from the stored version v1, which v2 shows`,
		},
		"a default that oldSelf lacks": {
			[]string{"v1* " + aAndB, "v2 " + aAndB + immutable}, []string{"v1* " + aAndB, "v2 " + defaultB + immutable},
			`!spec.b gets the default "x"`,
		},
		"a default that oldSelf has": {
			[]string{"v1* " + aAndB + immutable}, []string{"v1* " + defaultB + immutable},
			`spec.b gets the default "x"`,
		},
		"a required field loses the default that supplied it": {
			[]string{"v1* " + aAndB, "v2 required: [b], " + defaultB}, []string{"v1* " + aAndB, "v2 required: [b], " + aAndB},
			`!spec.b loses its default "x"`,
		},
		"the new preferred version lacks a field": {
			[]string{"v1* " + aAndB}, []string{"v1* " + aAndB, "v2 " + onlyA},
			"version v2 is added\n!spec.b is removed as the preferred version changes from v1 to v2",
		},
		"a new alpha version lacks a field": {
			[]string{"v1* " + aAndB}, []string{"v1* " + aAndB, "v2alpha1 " + onlyA},
			"version v2alpha1 is added\nspec.b is removed in the newly served v2alpha1, against v1",
		},
		"storage moves to a version that lacks a field": {
			[]string{"v1 " + onlyA, "v2* " + aAndB}, []string{"v1* " + onlyA, "v2 " + aAndB},
			"the storage version moves from v2 to v1\n!spec.b is removed as storage moves from v2 to v1",
		},
		"one version of two is no longer served": {
			[]string{"v1 " + onlyA, "v2* " + onlyA}, []string{"v1- " + onlyA, "v2* " + onlyA}, "version v1 is no longer served",
		},
		"the last version is no longer served": {[]string{"v1* " + onlyA}, []string{"v1*- " + onlyA}, "!version v1 is no longer served"},
		"a version that holds nothing loses a field": {
			[]string{"v1- " + aAndB, "v2* " + onlyA}, []string{"v1- " + onlyA, "v2* " + onlyA}, "spec.b is removed",
		},
	} {
		if got := summary(compare(t, versions(t, test.before...), versions(t, test.after...))); got != test.want {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, test.want)
		}
	}
}

func TestOnlyAWebhookThatGoesCanBeToldFromSchemas(t *testing.T) {
	before := withWebhook(t, versions(t, "v1* "+aAndB, "v2 "+onlyA), service)
	if changes := compare(t, before, versions(t, "v1* "+aAndB, "v2 "+onlyA)); isHarmless(changes) {
		t.Errorf("dropping the webhook gives %s", summary(changes))
	}
	if changes := compare(t, before, withWebhook(t, versions(t, "v1 "+aAndB, "v2* "+onlyA), service)); !isHarmless(changes) {
		t.Errorf("moving storage gives %s", summary(changes))
	}
}

func TestAFileAndAClusterGiveTheSameData(t *testing.T) {
	data := func(release schema.Release, clientConfig, description string, stored ...any) (lines []string, fromStatus int) {
		before := versions(t, "v1- "+aAndB, "v2* properties: {count: {type: integer}}")
		before["status"] = map[string]any{"storedVersions": stored}
		after := versions(t, "v3 description: "+description, "v2* properties: {count: {type: integer, format: int32}}", "v1- "+onlyA)
		old, next := fixture.SchemaFor(t, before, release), fixture.SchemaFor(t, withWebhook(t, after, clientConfig), release)
		for _, c := range schemadiff.Compare(t.Context(), old, next) {
			if c.From == "" {
				lines = append(lines, text.ShowWhole([]any{c.Version, c.Path, c.Keyword, c.Old, c.New}))
			} else if c.From == "v1" && c.Effects == schemadiff.Prunes {
				fromStatus++
			}
		}
		return lines, fromStatus
	}
	inFile, _ := data(schema.NewestRelease, service, "one")
	inCluster, fromStatus := data(schema.OldestRelease, "{caBundle: YQ==, service: {name: convert, namespace: two, port: 443}}", "two", "v1", "v2")
	if len(inFile) != 4 || !slices.Equal(inFile, inCluster) || fromStatus != 1 {
		t.Errorf("a file gives\n%s\nand a cluster\n%s\nwith %d changes for status.storedVersions", strings.Join(inFile, "\n"), strings.Join(inCluster, "\n"), fromStatus)
	}
}

func TestAScalePathMustSuitEveryStoredValue(t *testing.T) {
	const version = `
subresources: {%s}
openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {replicas: {%s}}}, status: {type: object}}}`
	const scale = "scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}"
	for field, harmless := range map[string]bool{
		"type: integer, minimum: 0, maximum: 9": true, "type: integer, maximum: 9": false, "type: string": false,
	} {
		changes := compare(t, fixture.Fragment(t, fmt.Sprintf(version, "", field)), fixture.Fragment(t, fmt.Sprintf(version, scale, field)))
		if len(changes) != 2 || isHarmless(changes) != harmless {
			t.Errorf("{%s}: want harmless = %t, got\n%s", field, harmless, summary(changes))
		}
	}
}

func TestTheCasesAreToldWithNoObjects(t *testing.T) {
	for _, c := range slices.Concat(fixture.Cases(t), fixture.Traps(t)) {
		history := c.History(t)
		if !strings.Contains(c.Name, "upgrade-") || len(history) != 1 || c.NeedsCluster {
			continue
		}
		if changes := compare(t, history[0], c.Manifest(t, "fixed")); c.Trap && !isHarmless(changes) {
			t.Errorf("%s is harmless, and gives\n%s", c.Name, summary(changes))
		}
		if c.Severity == "error" && isHarmless(compare(t, history[0], c.Manifest(t, "crd"))) {
			t.Errorf("%s is harmful, and no change has an effect", c.Name)
		}
	}
}
