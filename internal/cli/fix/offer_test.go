package fix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/fix"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

func always(*check.Finding) bool { return true }

// offered returns the first finding of a check, after fixes have been offered.
func offered(t *testing.T, manifest map[string]any, name string) (*fix.Fixer, *check.Finding) {
	t.Helper()
	fixer := fix.New(t.Context(), engine.New(engine.Options{}))
	reviewed := fixer.Review(manifest)
	fixer.Offer(reviewed, always)
	for _, f := range reviewed.Findings {
		if f.Check == name {
			return fixer, &f
		}
	}
	t.Fatalf("no finding of %s among %+v", name, reviewed.Findings)
	return nil, nil
}

// wantFix holds a fix to its description, and to removing its check's findings from the whole CRD.
func wantFix(t *testing.T, fragment, name, want string) {
	t.Helper()
	manifest := fixture.Fragment(t, fragment)
	fixer, f := offered(t, manifest, name)
	if f.Fix == nil {
		t.Errorf("%s\nno fix; the help is: %s", fragment, f.Help)
		return
	}
	got := map[bool]string{true: "safe: ", false: "unsafe: "}[f.Fix.Safe] + f.Fix.Description
	if got != want || !strings.HasPrefix(f.Help, strings.Split(f.Fix.Description, ", and ")[0]) {
		t.Errorf("%s\ngot  %s\nwant %s\nhelp %s", fragment, got, want, f.Help)
	}
	for _, left := range fixer.Review(patch.Apply(manifest, f.Fix.Edits...)).Findings {
		if left.Check == name {
			t.Errorf("%s\nthe fix leaves: %s", fragment, left.Message)
		}
	}
}

func TestGuards(t *testing.T) {
	const fields = `{s: {type: string, maxLength: 9}, i: {type: integer}, j: {type: integer}, b: {type: boolean}, x-y: {type: integer},
		m: {type: object, maxProperties: 3, additionalProperties: {type: string, maxLength: 9}},
		l: {type: array, maxItems: 3, items: {type: object, properties: {k: {type: integer}}}}}`
	for rule, want := range map[string]string{
		"self.s != 'é' || has(self.i)":          "!has(self.s) || self.s != 'é' || has(self.i)",
		"!has(self.i) || self.s == 'a'":         "!has(self.i) || (has(self.s) && self.s == 'a')",
		"self.s == 'a' ? has(self.i) : true":    "(has(self.s) && self.s == 'a') ? has(self.i) : true",
		"(self.i + 1) * 2 <= self.j":            "!has(self.i) || !has(self.j) || (self.i + 1) * 2 <= self.j",
		"!(self.i > self.j)":                    "!(has(self.i) && has(self.j) && self.i > self.j)",
		"!self.b || has(self.s)":                "!(has(self.b) && self.b) || has(self.s)",
		"self.x__dash__y >= 1":                  "!has(self.x__dash__y) || self.x__dash__y >= 1",
		"self.s.startsWith('a')":                "!has(self.s) || self.s.startsWith('a')",
		"size(self.l) > 0 && size(self.l) != 2": "has(self.l) && size(self.l) > 0 && size(self.l) != 2",
		"self.l.all(e, e.k < 5)":                "!has(self.l) || self.l.all(e, !has(e.k) || e.k < 5)",
		"self.m['k'] != 'v'":                    "!has(self.m) || !('k' in self.m) || self.m['k'] != 'v'",
		"!has(self.l) || has(self.l[0].k)":      "!has(self.l) || (size(self.l) > 0 && has(self.l[0].k))",
		"self.i >= oldSelf.i":                   "!has(oldSelf.i) || has(self.i) && self.i >= oldSelf.i",
		"(has(self.j) ? self.i : 1) != 7":       "(has(self.j) ? (has(self.i) ? self.i : 0) : 1) != 7",
	} {
		fragment := fmt.Sprintf("{type: object, properties: %s, x-kubernetes-validations: [{rule: %q}]}", fields, rule)
		wantFix(t, fragment, "cel-fails-to-run", "safe: change the rule to `"+want+"`")
	}
}

func TestEachKindOfFix(t *testing.T) {
	const immutable = "x-kubernetes-validations: [{rule: self == oldSelf}]"
	const status = "schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {a: {type: string}}}}}}"
	for _, test := range []struct{ fragment, check, want string }{
		{"z: {type: string, minLength: 1, " + immutable + "}", "cel-immutability-bypass", "unsafe: on spec add the rule `!has(oldSelf.z) || has(self.z)`"},
		{"z: {type: integer, " + immutable + "}", "cel-immutability-bypass", "unsafe: on spec add the rule `!has(oldSelf.z) || oldSelf.z == 0 || has(self.z)`"},
		{"z: {type: boolean, " + immutable + "}", "cel-immutability-bypass", "unsafe: on spec add the rule `(has(self.z) && self.z) == (has(oldSelf.z) && oldSelf.z)`"},
		{
			"p: {type: object, properties: {z: {type: boolean, " + immutable + "}}}", "cel-immutability-bypass",
			"unsafe: on spec add the rule `!has(oldSelf.p) || !has(oldSelf.p.z) || oldSelf.p.z == false || has(self.p) && has(self.p.z)`",
		},
		{
			`h: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(h, h.matches('^[a-z.]+$'))"}]}`, "cel-over-budget",
			"unsafe: set maxItems: 256 on spec.h, maxLength: 1024 on spec.h.*",
		},
		{
			`{type: object, required: [i], properties: {i: {type: integer}, o: {type: string, maxLength: 9}},
			x-kubernetes-validations: [{rule: self.i < 9, messageExpression: "'for ' + self.o"}]}`, "cel-message-fails",
			"safe: change the messageExpression to `'for ' + (has(self.o) ? self.o : \"\")`",
		},
		{"l: {type: array, enum: [a, b], items: {type: string}}", "schema-enum-impossible", "unsafe: move the enum to the schema of spec.l.*"},
		{"l: {type: array, format: cidr, items: {type: string}}", "schema-string-constraint-on-list", "unsafe: move the format to the schema of spec.l.*"},
		{"s: {type: string, maxLenght: 3}", "crd-unknown-key", "unsafe: rename maxLenght to maxLength"},
		{"s: {tpye: string}", "crd-unknown-key", "unsafe: rename tpye to type"},
		{"s: {type: string, x-kubernetes-validations: [{rule: self != 'a', mesage: m}]}", "crd-unknown-key", "safe: rename mesage to message"},
		{"spec: {names: {kind: Widget, plural: widgets, shortName: [wd]}}", "crd-unknown-key", "safe: rename shortName to shortNames"},
		{
			"c: {type: object, additionalProperties: true}", "pruning-preservation-stops-short",
			"safe: replace additionalProperties: true with x-kubernetes-preserve-unknown-fields: true",
		},
		{
			"c: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {d: {type: object}}}", "pruning-preservation-stops-short",
			"safe: set x-kubernetes-preserve-unknown-fields: true on spec.c.d",
		},
		{"t: {type: object, properties: {metadata: {type: object}}}", "pruning-template-metadata", "safe: declare labels and annotations as maps of strings"},
		{"s: {type: string, pattern: '^a|b$'}", "pattern-alternation-escapes-anchors", "unsafe: change the pattern to ^(a|b)$"},
		{"s: {type: string, pattern: '[a-z]*'}", "pattern-matches-everything", "unsafe: change the pattern to ^[a-z]*$"},
		{"s: {type: string, nullable: false, description: ''}", "gitops-dropped-keys", "safe: remove the false or empty description and nullable, in 2 places"},
		{
			"versions: [{name: v1, served: true, storage: true, " + status + "}, {name: v2, served: true, " + status + "}]", "subresource-status-missing",
			"unsafe: add subresources: {status: {}} to v1 and v2",
		},
	} {
		wantFix(t, test.fragment, test.check, test.want)
	}
}

func TestAFaultInVersionsThatDifferIsFixedInAll(t *testing.T) {
	const version = `{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
		properties: {i: {type: integer}}, x-kubernetes-validations: [%s{rule: self.i > 1}]}}}}}`
	fragment := "versions: [" + fmt.Sprintf(version, "v1", true, "") + ", " + fmt.Sprintf(version, "v2", false, "{rule: '!has(self.i) || self.i < 9'}, ") + "]"
	wantFix(t, fragment, "cel-fails-to-run", "safe: change the rule to `!has(self.i) || self.i > 1`")
}

func TestDroppingADefaultIsAdvisedOnlyWithWhatItNeeds(t *testing.T) {
	const source = `{type: object, oneOf: [{required: [branch]}, {required: [tag]}], x-kubernetes-validations: [{rule: %q}],
		properties: {branch: {type: string, maxLength: 9, default: main}, tag: {type: string}}}`
	wantFix(t, fmt.Sprintf(source, "self.branch != 'x'"), "default-conflict",
		"unsafe: drop the default of spec.branch, and change the rule to `!has(self.branch) || self.branch != 'x'`")

	_, f := offered(t, fixture.Fragment(t, fmt.Sprintf(source, "self.?branch.value() != 'x'")), "default-conflict")
	if f.Fix != nil || !strings.HasPrefix(f.Help, "let the constraint on spec allow for the default; it is not enough to drop the default") {
		t.Errorf("got the fix %v, and the help: %s", f.Fix, f.Help)
	}
}

func TestFixesThatAreTriedTogetherKeepTheirOwnVerdicts(t *testing.T) {
	fixer := fix.New(t.Context(), engine.New(engine.Options{}))
	reviewed := fixer.Review(fixture.Fragment(t, "{a: {type: string, maxLenght: 3}, b: {type: string, titel: B}, c: {type: string, minLenght: 1}}"))
	fixer.Offer(reviewed, always)
	var got []string
	for _, f := range reviewed.Findings {
		got = append(got, fmt.Sprint(f.Field, " ", f.Fix != nil, " ", f.Fix != nil && f.Fix.Safe))
	}
	if want := []string{"spec.a true false", "spec.b true true", "spec.c true false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMoreFaultsThanOneSearchReachesAreAllFixed(t *testing.T) {
	const count = 2500
	fields := make([]string, count)
	for i := range fields {
		fields[i] = fmt.Sprintf("f%d: {type: string, pattern: '^a|b$'}", i)
	}
	manifest := fixture.Fragment(t, "{"+strings.Join(fields, ", ")+"}")
	fixer := fix.New(t.Context(), engine.New(engine.Options{}))
	isSearchLimit := func(f check.Finding) bool { return f.Check == engine.SearchLimit.Name }
	if !slices.ContainsFunc(fixer.Review(manifest).Findings, isSearchLimit) {
		t.Fatal("the search reaches every field")
	}
	fixed := fixer.All(manifest, fix.Choice{Wanted: always, Unsafe: always})
	if left := fixer.Review(patch.Apply(manifest, fix.EditsOf(fixed)...)).Findings; len(fixed) != count || len(left) > 0 {
		t.Errorf("%d of %d are fixed, and %d findings are left", len(fixed), count, len(left))
	}
}

func TestAnEditThatAddsAFindingIsNoFix(t *testing.T) {
	_, f := offered(t, fixture.Fragment(t, "s: {type: string, default: long, maxLenght: 3}"), "crd-unknown-key")
	if f.Fix != nil || !strings.Contains(f.Help, "it is not enough to rename maxLenght to maxLength: then the default") {
		t.Errorf("got the fix %v, and the help: %s", f.Fix, f.Help)
	}
}

// BenchmarkOffer times the trials that crdguard check adds to the review of the corpus.
func BenchmarkOffer(b *testing.B) {
	e := engine.New(engine.Options{MinSeverity: check.Warning})
	var crds []*fix.Reviewed
	for _, manifest := range fixture.Corpus(b, "crds") {
		crds = append(crds, fix.New(b.Context(), e).Review(manifest))
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, reviewed := range crds {
			fresh := &fix.Reviewed{Manifest: reviewed.Manifest, CRD: reviewed.CRD, Findings: slices.Clone(reviewed.Findings)}
			fix.New(b.Context(), e).Offer(fresh, func(f *check.Finding) bool { return f.Severity >= check.Warning })
		}
	}
}
