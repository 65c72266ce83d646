package verdicts_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/fixture"
)

// recordedVerdicts returns a table whose columns are a CRD's file, an object's if any, and what each release said.
func recordedVerdicts(t *testing.T) (header []string, rows [][]string) {
	t.Helper()
	table, err := os.ReadFile("testdata/releases/VERDICTS.tsv")
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(table)))
	reader.Comma = '\t'
	rows, err = reader.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("read %d rows: %v", len(rows), err)
	}
	return rows[0], rows[1:]
}

func recordedInput(t *testing.T, name string) map[string]any {
	t.Helper()
	return fixture.File(t, filepath.Join("testdata", "releases", name))[0]
}

// This test needs no server, and so holds every run to the releases that it does not start.
func TestRecordedVerdicts(t *testing.T) {
	header, rows := recordedVerdicts(t)
	for column := 2; column < len(header); column++ {
		release, err := crd.ParseRelease(header[column])
		if err != nil {
			t.Fatal(err)
		}
		e := engine.New(engine.Options{Release: release})
		for _, row := range rows {
			findings := refusals(t, e, recordedInput(t, row[0]))
			if row[1] != "" {
				_, findings = e.Object(fixture.DecodeFor(t, recordedInput(t, row[0]), release), recordedInput(t, row[1]), nil)
			}
			if (len(findings) > 0) != (row[column] == "rejected") {
				t.Errorf("%s %s is %s by %s, and got %+v", row[0], row[1], row[column], release, findings)
			}
		}
	}
}

func (s *server) compareOnRecordedInputs(t *testing.T) {
	_, rows := recordedVerdicts(t)
	var manifests, objects []map[string]any
	for i, row := range rows {
		if s.compareOnCRD(t, recordedInput(t, row[0])) && row[1] != "" {
			manifests, objects = append(manifests, inOwnGroup(recordedInput(t, row[0]), 2000+i)), append(objects, recordedInput(t, row[1]))
		}
	}
	s.install(t, manifests)
	for i, manifest := range manifests {
		c := s.decode(t, manifest)
		objects[i]["apiVersion"] = schema.Of(c).Versions[0].APIVersion()
		_, findings := s.engine.Object(c, runtime.DeepCopyJSON(objects[i]), nil)
		if _, err := s.objects(c, "v1").Create(t.Context(), &unstructured.Unstructured{Object: objects[i]}, dryRun); (len(findings) > 0) != (err != nil) {
			t.Errorf("got %+v, and the API server says %v", findings, err)
		}
	}
}

// estimatedRules have a call of each kind whose estimate, or presence, has changed between releases or well might.
var estimatedRules = []string{
	"matches(self.a, '^[a-z]+$')", "self.a.matches('^[a-z]+$')", "self.a.startsWith(self.b)", "self.a.contains(self.b)",
	"self.a.find('[a-z]+') != ''", "self.a.findAll('[a-z]').all(x, x != self.b)", "self.a.indexOf(self.b) < 3",
	"self.a.replace('a', self.b) != self.a", "self.a.split('/').all(x, x.size() < 9)", "self.a.split('/', 2)[0] != self.b",
	"self.l.join(',') != self.a", "'%s'.format([self.a]) != self.b", "strings.quote(self.a) != self.b", "self.a.lowerAscii() == self.a",
	"quantity(self.a) == quantity(self.b)", "quantity(self.a) != quantity(self.b)", "quantity(self.a).isLessThan(quantity(self.b))",
	"url(self.a) == url(self.b)", "url(self.a) != url(self.b)", "url(self.a).getHost() == self.b", "isURL(self.a)",
	"ip(self.a) == ip(self.b)", "cidr(self.a) == cidr(self.b)", "cidr(self.a).ip().family() == 4", "cidr(self.a).containsIP(self.b)",
	"ip(self.a).isGlobalUnicast()", "!format.dns1123Label().validate(self.a).hasValue()", "semver(self.a) == semver(self.b)",
	"self.?size == oldSelf.?size", "self.?a == self.?b", "self.?size.orValue(1) > 0", "self.?size == self.?count", "self.?size == optional.of(1)",
	"self.?a.optMap(x, x.matches('^a')).orValue(true)", "self.?a.optFlatMap(x, optional.of(x.contains('a'))).orValue(true)",
	"dyn(self.a) == dyn(self.b)", "dyn(self.l).all(x, x != 1)", "self.port == self.port", "string(self.port).matches('^a')",
	"self.l.all(x, self.l.exists_one(y, x == y))", "self.l.map(x, x + 'a').all(x, x.matches('^a'))", "self.l.filter(x, x != '').size() < 3",
	"['a', 'b'].all(x, self.a.contains(x))", "self.a in ['a', 'b']", "self.l + self.l != self.l", "self.m.all(k, self.m[k].matches('^a'))",
	"sets.contains(self.l, ['a'])", "sets.intersects(self.l, self.l)", "self.l.isSorted()", "self.l.all(i, x, x.size() > i)",
	"self.l.first().hasValue()", "[self.?a].unwrapOpt().size() < 2", "self.l.distinct().size() < 2", "has(self.m.`a-b`)", "self.a != '`'",
	"self.namespace != ''", "self.__namespace__ != ''",
}

const estimatedItems = `
type: array
maxItems: %d
items:
  type: object
  properties:
    a: {type: string, maxLength: 64}
    b: {type: string, maxLength: 32}
    namespace: {type: string, maxLength: 32}
    size: {type: integer}
    count: {type: integer}
    port: {x-kubernetes-int-or-string: true, maxLength: 16}
    l: {type: array, maxItems: 8, items: {type: string, maxLength: 16}}
    m: {type: object, maxProperties: 4, additionalProperties: {type: string, maxLength: 16}}
  x-kubernetes-validations: [{rule: %q}]
`

// compareOnCostEstimates repeats each rule as often as crdguard says that the budget allows, and then once more.
func (s *server) compareOnCostEstimates(t *testing.T) {
	accepted := 0
	for _, rule := range estimatedRules {
		t.Run(rule, func(t *testing.T) {
			repeated := func(times uint64) map[string]any {
				return fixture.WithSpec(fixture.Parse(t, fmt.Sprintf(estimatedItems, times, rule)))
			}
			r := schema.Of(s.decode(t, repeated(1))).Versions[0].Rules()[0]
			cost, _ := celrule.Estimate(r, celrule.Test(r), nil)
			most := max(check.ServerBudgets.Rule/max(cost, 1), 1)
			if s.compareOnCRD(t, repeated(most)) {
				accepted++
				s.compareOnCRD(t, repeated(most+1))
			}
		})
	}
	if accepted < len(estimatedRules)/2 {
		t.Errorf("only %d rules were accepted", accepted)
	}
}

// compareWhileEmulating replaces the server by one that emulates the release before its own, so it must come last.
func (s *server) compareWhileEmulating(t *testing.T) {
	s.plane.Stop()
	s = newServer(t, "--emulated-version="+s.engine.Release.Compatibility().String())
	s.compareOnCostEstimates(t)
}

func (s *server) compareOnStringSearches(t *testing.T) {
	properties := map[string]any{}
	for i, call := range []string{"indexOf('/')", "indexOf('/', 2)", "indexOf('/', -1)", "lastIndexOf('/')", "lastIndexOf('/', 2)", "indexOf('')"} {
		properties[fmt.Sprint("f", i)] = fixture.Parse(t, fmt.Sprintf(`{type: string, maxLength: 9, x-kubernetes-validations: [{rule: "self.%s < 1"}]}`, call))
	}
	manifest := inOwnGroup(fixture.WithSpec(map[string]any{"type": "object", "properties": properties}), 3000)
	s.install(t, []map[string]any{manifest})
	c := s.decode(t, manifest)
	for name := range properties {
		for _, value := range []string{"", "a/", "/éé", "ab/c"} {
			object := &unstructured.Unstructured{Object: fixture.Widget("w", map[string]any{name: value})}
			object.SetAPIVersion(schema.Of(c).Versions[0].APIVersion())
			want, err := s.objects(c, "v1").Create(t.Context(), object, dryRun)
			if difference := differenceOf(apiserver.Server{CRD: schema.Of(c)}.Create(t.Context(), object.Object), want, err); difference != "" {
				t.Errorf("%s on %q: the API server says %v (-want +got):\n%s", text.ShowWhole(properties[name]), value, err, difference)
			}
		}
	}
}

func (s *server) compareOnIgnoredFields(t *testing.T) {
	s.compareOnCRD(t, fixture.Fragment(t, "selectableFields: [{jsonPath: .spec.nothing}]\nopenAPIV3Schema: {type: object}"))

	const conversion = "{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}, caBundle: '%s'}}}"
	withBundle := func(bundle string) map[string]any {
		return inOwnGroup(fixture.Fragment(t, "spec: {conversion: "+fmt.Sprintf(conversion, bundle)+"}"), 4000)
	}
	s.install(t, []map[string]any{withBundle("")})
	old, spoilt := s.decode(t, withBundle("")), withBundle("Cg==")
	findings := s.engine.Review(t.Context(), engine.Request{Old: old, New: s.decode(t, spoilt), Phase: engine.Mutating}).Findings
	_, err := s.crds().Patch(t.Context(), old.Name(), types.MergePatchType, []byte(text.ShowWhole(spoilt)), metav1.PatchOptions{DryRun: dryRun.DryRun})
	if (len(findings) > 0) != (err != nil) {
		t.Errorf("for a bad caBundle got %+v, and the API server says %v", findings, err)
	}
}

// compareOnRootItems holds the message and the note of the finding to what kubectl and the API server do.
func (s *server) compareOnRootItems(t *testing.T) {
	manifest := inOwnGroup(fixture.Fragment(t, "openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}"), 5000)
	s.install(t, []map[string]any{manifest})
	c := s.decode(t, manifest)
	for i, items := range []any{[]any{"a"}, []any{}, []any{map[string]any{"a": "b"}}, "a", map[string]any{"a": "b"}, nil} {
		object := &unstructured.Unstructured{Object: fixture.Widget(fmt.Sprint("w", i), map[string]any{})}
		object.SetAPIVersion(schema.Of(c).Versions[0].APIVersion())
		object.Object["items"] = items
		_, findings := s.engine.Object(c, runtime.DeepCopyJSON(object.Object), nil)
		if len(findings) != 1 {
			t.Fatalf("items %v: got %+v, want one finding", items, findings)
		}

		file := filepath.Join(t.TempDir(), "object.json")
		if err := os.WriteFile(file, []byte(text.ShowWhole(object.Object)), 0o600); err != nil {
			t.Fatal(err)
		}
		if output, err := s.plane.Kubectl(t.Context(), "create", "-f", file); err == nil {
			t.Errorf("items %v: kubectl says %+v", items, output)
		}

		_, first := s.objects(c, "v1").Create(t.Context(), object, metav1.CreateOptions{})
		_, second := s.objects(c, "v1").Create(t.Context(), object, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(second) || apierrors.IsInternalError(first) != (findings[0].Note != "") {
			t.Errorf("items %v: got the note %q, and the API server says %v and then %v", items, findings[0].Note, first, second)
		}
	}
}
