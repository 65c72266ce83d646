package upgrade_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// views is a cluster that shows one object, as given for each version. A list through any other fails.
type views map[string]string

func (v views) Pages(_ context.Context, _ *crd.CRD, version string, _ int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		if v[version] == "" {
			yield(upgrade.Page{}, errors.New("conversion webhook failed"))
			return
		}
		objects, err := fixture.Documents([]byte("apiVersion: example.com/" + version + "\nkind: Widget\n" + v[version]))
		yield(upgrade.Page{Items: objects}, err)
	}
}

const named = "metadata: {name: w, uid: u}\n"

// version takes the words served, storage and status, and the keywords of the schema of spec.
func version(name, words, spec string) string {
	subresources := "{}"
	if strings.Contains(words, "status") {
		subresources = "{status: {}}"
	}
	return fmt.Sprintf("{name: %s, served: %t, storage: %t, subresources: %s, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}",
		name, strings.Contains(words, "served"), strings.Contains(words, "storage"), subresources, spec)
}

func versions(each ...string) string { return "versions: [" + strings.Join(each, ", ") + "]" }

func withWebhook(versions string) string {
	return "spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}}}, " + versions + "}"
}

// errorsOf returns the checks of a report's errors, with their fields.
func errorsOf(report upgrade.Report) string {
	var found []string
	for _, f := range check.Merge(report.Findings) {
		if f.Severity == check.Error {
			found = append(found, f.Check+" "+f.Field)
		}
	}
	return strings.Join(found, ", ")
}

func TestClustersWithAHistory(t *testing.T) {
	const (
		size         = "properties: {size: {type: integer}}"
		zone         = "properties: {size: {type: integer}, zone: {type: string}}"
		region       = "properties: {size: {type: integer}, region: {type: string}}"
		zoneDefault  = "properties: {size: {type: integer}, zone: {type: string, default: a}}"
		immutable    = ", x-kubernetes-validations: [{rule: self == oldSelf}]"
		readsZone    = ", x-kubernetes-validations: [{rule: self.zone == oldSelf.zone}]"
		frozen       = ", x-kubernetes-validations: [{rule: self.size > oldSelf.size}]"
		setOf        = "properties: {disks: {type: array, x-kubernetes-list-type: set, items: {type: object, x-kubernetes-map-type: atomic, %s}}}"
		managedZone  = "metadata: {name: w, uid: u, managedFields: [{apiVersion: example.com/v1, fieldsV1: {'f:spec': {'f:zone': {}}}}]}\n"
		managedTwice = "metadata: {name: w, managedFields: [{apiVersion: example.com/v1}, {apiVersion: example.com/v2}]}\n"
	)
	for name, test := range map[string]struct {
		before, after string
		storedIn      []string
		cluster       views
		want          string
	}{
		"unserving the only version that can write": {
			versions(version("v1", "served", size+immutable), version("v2", "served storage", zoneDefault+immutable)),
			versions(version("v1", "", size+immutable), version("v2", "served storage", zoneDefault+immutable)),
			[]string{"v1", "v2"}, views{"v2": named + "spec: {size: 1}"}, "upgrade-object-frozen spec",
		},
		"two lists together show which version holds the object": {
			versions(version("v1", "served", region), version("v2", "served storage", zone)),
			versions(version("v1", "served", region), version("v2", "served storage", zone+", required: [zone]")),
			[]string{"v1", "v2"}, views{"v1": named + "spec: {size: 1}", "v2": named + "spec: {size: 1, zone: a}"}, "",
		},
		"only the second list shows the value that is lost": {
			versions(version("v1", "served", region), version("v2", "served storage", zone)),
			versions(version("v1", "served", size), version("v2", "served storage", zone)),
			[]string{"v1", "v2"}, views{"v1": named + "spec: {size: 1, region: a}", "v2": named + "spec: {size: 1}"}, "upgrade-data-lost spec.region",
		},
		"the second list fails": {
			versions(version("v1", "served", region), version("v2", "served storage", zone)),
			versions(version("v1", "served", size), version("v2", "served storage", zone)),
			[]string{"v1", "v2"}, views{"v2": named + "spec: {size: 1}"}, "upgrade-unverified spec.region",
		},
		"a default for a whole object changes": {
			versions(version("v1", "served storage", "properties: {disk: {type: object, default: {zone: a}, "+zone+"}}")),
			versions(version("v1", "served storage", "properties: {disk: {type: object, default: {size: 1}, "+zone+"}}")),
			[]string{"v1"}, views{"v1": named + "spec: {disk: {zone: a}}"}, "",
		},
		"a write through the preferred version already put the default in a value's place": {
			versions(version("v1", "served storage", zoneDefault), version("v2", "served", size)),
			versions(version("v1", "served storage", zone), version("v2", "served", size)),
			[]string{"v1"}, views{"v1": named + "spec: {zone: b}"}, "",
		},
		"an object that could not be written would have lost the value to the storage version anyway": {
			versions(version("v1", "served", zone+frozen), version("v2", "served storage", size)),
			versions(version("v1", "served", zone), version("v2", "served storage", size)),
			[]string{"v1", "v2"}, views{"v1": named + "spec: {size: 1, zone: a}", "v2": named + "spec: {size: 1}"}, "",
		},
		"the items of a set gain a default": {
			versions(version("v1", "served storage", fmt.Sprintf(setOf, zone))), versions(version("v1", "served storage", fmt.Sprintf(setOf, zoneDefault))),
			nil, views{"v1": named + "spec: {disks: [{size: 1}]}"}, "",
		},
		"an empty object says something by being there": {
			versions(version("v1", "served storage", "properties: {disk: {type: object, "+size+"}}")), versions(version("v1", "served storage", size)),
			nil, views{"v1": named + "spec: {disk: {}}"}, "upgrade-data-lost spec.disk",
		},
		"the preferred version goes, and kubectl falls back on one that lacks a field": {
			versions(version("v1", "served storage", zone), version("v2", "served", size), version("v3", "served", zone)),
			versions(version("v1", "served storage", zone), version("v2", "served", size), version("v3", "", zone)),
			[]string{"v1"}, views{"v1": named + "spec: {zone: b}"}, "upgrade-data-lost spec.zone",
		},
		"the webhook goes, and the preferred version lacks a field": {
			withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", region))),
			versions(version("v1", "served storage", zone), version("v2", "served", region)),
			[]string{"v1"}, views{"v1": named + "spec: {zone: a}"}, "upgrade-data-lost spec.zone",
		},
		"the default shows that the object has moved": {
			versions(version("v1", "served", size+immutable), version("v2", "served storage", zoneDefault+immutable)),
			versions(version("v1", "", size+immutable), version("v2", "served storage", zoneDefault+immutable)),
			[]string{"v1", "v2"}, views{"v2": named + "spec: {size: 1, zone: a}"}, "",
		},
		"a default for only one of two stored versions": {
			versions(version("v1", "", zone+immutable), version("v2", "served storage", zone+immutable)),
			versions(version("v1", "", zone+immutable), version("v2", "served storage", zoneDefault+immutable)),
			[]string{"v1", "v2"}, views{"v2": named + "spec: {size: 1}"}, "upgrade-object-frozen spec.zone",
		},
		"a value that may be only a default": {
			versions(version("v1", "served storage", zoneDefault+readsZone)), versions(version("v1", "served storage", zone+readsZone)),
			nil, views{"v1": named + "spec: {zone: a}"}, "upgrade-object-frozen spec.zone",
		},
		"a manager shows that the value is stored": {
			versions(version("v1", "served storage", zoneDefault+readsZone)), versions(version("v1", "served storage", zone+readsZone)),
			nil, views{"v1": managedZone + "spec: {zone: a}"}, "",
		},
		"a value that only an unserved version would show": {
			versions(version("v1", "served storage", zone), version("v2", "served", size)),
			versions(version("v1", "storage", zone), version("v2", "served", size)),
			nil, views{"v1": named + "spec: {zone: a}"}, "upgrade-data-lost spec.zone",
		},
		"a stricter version that nobody has to use": {
			versions(version("v1", "served storage", zone)), versions(version("v1", "served storage", zone), version("v2alpha1", "served", zone+readsZone)),
			nil, views{"v1": named + "spec: {size: 1}"}, "",
		},
		"unserving the last version": {
			versions(version("v1", "served storage", size)), versions(version("v1", "storage", size)),
			nil, views{"v1": named + "spec: {}"}, "upgrade-object-frozen apiVersion",
		},
		"managedFields name only the removed version": {
			versions(version("v1", "served", zone), version("v2", "served storage", zone)), versions(version("v2", "served storage", zone)),
			nil, views{"v2": managedZone + "spec: {zone: a}"}, "upgrade-version-removed metadata.managedFields",
		},
		"managedFields name another too": {
			versions(version("v1", "served", zone), version("v2", "served storage", zone)), versions(version("v2", "served storage", zone)),
			nil, views{"v2": managedTwice + "spec: {zone: a}"}, "",
		},
		"storage moves through a webhook that drops a field": {
			withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", size))),
			withWebhook(versions(version("v1", "served", zone), version("v2", "served storage", size))),
			nil, views{"v1": named + "spec: {size: 1, zone: a}", "v2": named + "spec: {size: 1}"}, "upgrade-data-lost spec.zone",
		},
		"storage moves through a webhook that renames a field": {
			withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", region))),
			withWebhook(versions(version("v1", "served", zone), version("v2", "served storage", region))),
			nil, views{"v1": named + "spec: {zone: a}", "v2": named + "spec: {region: b}"}, "",
		},
		"storage moves through a webhook that keeps a field in an annotation": {
			withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", size))),
			withWebhook(versions(version("v1", "served", zone), version("v2", "served storage", size))),
			nil, views{"v1": named + "spec: {zone: a}", "v2": "metadata: {name: w, annotations: {zone: a}}\nspec: {}"}, "",
		},
		"storage moves while the webhook is down": {
			withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", zone))),
			withWebhook(versions(version("v1", "served", zone), version("v2", "served storage", zone))),
			nil, views{"v1": named + "spec: {zone: a}"}, "upgrade-unverified apiVersion",
		},
		"a default in a version that the webhook converts to": {
			withWebhook(versions(version("v1", "served storage", region), version("v2", "served", zone+immutable))),
			withWebhook(versions(version("v1", "served storage", region), version("v2", "served", zoneDefault+immutable))),
			nil, views{"v1": named + "spec: {size: 1}", "v2": named + "spec: {size: 1}"}, "upgrade-object-frozen spec.zone",
		},
	} {
		old := decode(t, test.before)
		old.Definition().Status.StoredVersions = test.storedIn
		report := upgrade.Review(t.Context(), old, decode(t, test.after), upgrade.Options{Cluster: upgrade.Cluster{Objects: test.cluster}})
		if got := errorsOf(report); got != test.want {
			t.Errorf("%s: got %q, want %q in:\n%s", name, got, test.want, lines(report))
		}
	}
}

// converterFunc is a conversion webhook that changes only spec.
type converterFunc func(spec map[string]any, to string) error

func (f converterFunc) Convert(_ context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	object = runtime.DeepCopyJSON(object)
	object["apiVersion"] = to.APIVersion()
	return object, f(object["spec"].(map[string]any), to.Name)
}

func TestObjectsAreSentThroughTheWebhookAndBack(t *testing.T) {
	const zone, region = "properties: {zone: {type: string}}", "properties: {region: {type: string}}"
	old := decode(t, withWebhook(versions(version("v1", "served storage", zone), version("v2", "served", region))))
	next := decode(t, withWebhook(versions(version("v1", "served", zone), version("v2", "served storage", region))))
	rename := func(spec map[string]any, from, to string) { spec[to] = spec[from] }
	for name, test := range map[string]struct {
		converter converterFunc
		want      string
	}{
		"faithful": {func(spec map[string]any, to string) error {
			if to == "v2" {
				rename(spec, "zone", "region")
			} else {
				rename(spec, "region", "zone")
			}
			return nil
		}, ""},
		"lossy on the way back": {func(spec map[string]any, to string) error {
			if to == "v2" {
				rename(spec, "zone", "region")
			}
			return nil
		}, "upgrade-data-lost spec.zone"},
		"down":         {func(map[string]any, string) error { return errors.New("connection refused") }, "upgrade-unverified apiVersion"},
		"out of reach": {func(map[string]any, string) error { return errors.ErrUnsupported }, ""},
	} {
		cluster := upgrade.Cluster{Objects: views{"v1": named + "spec: {zone: a}", "v2": named + "spec: {region: a}"}, Converter: test.converter}
		report := upgrade.Review(t.Context(), old, next, upgrade.Options{Cluster: cluster})
		if got := errorsOf(report); got != test.want {
			t.Errorf("%s: got %q, want %q in:\n%s", name, got, test.want, lines(report))
		}
	}
}

func TestAnInvalidStatusIsAnErrorOnlyIfAWriteFails(t *testing.T) {
	const withStatus = "{subresources: {status: {}}, openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {phase: {type: string, %s}}}}}}"
	before, after := fixture.Fragment(t, fmt.Sprintf(withStatus, "")), fixture.Fragment(t, fmt.Sprintf(withStatus, "enum: [Ready]"))
	options := upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(widgets(t, "status: {phase: Old}"))}}
	// Status writes are ratcheted from 1.33.
	for release, want := range map[crd.Release]check.Severity{32: check.Error, 33: check.Warning} {
		report := upgrade.Review(t.Context(), fixture.DecodeFor(t, before, release), fixture.DecodeFor(t, after, release), options)
		if len(report.Findings) != 1 || report.Findings[0].Severity != want || report.Findings[0].Check != "upgrade-object-invalid" {
			t.Errorf("%s: got %s, want one %s", release, lines(report), want)
		}
	}
}

func TestAStatusThatCouldNotChangeIsNotHarmedByANewRequirement(t *testing.T) {
	const definition = `{subresources: {status: {}}, openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: "%s"}], properties: {
		status: {type: object, required: [%s], x-kubernetes-validations: [{rule: "%s"}], properties: {phase: {type: string}, replicas: {type: integer}}}}}}`
	options := upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(widgets(t, "status: {phase: Done}"))}}
	for _, test := range []struct {
		atRoot, atStatus string
		want             check.Severity
	}{
		{"true", "self == oldSelf", check.Warning},
		{"true", "!(oldSelf != self)", check.Warning},
		{"true", "oldSelf.phase != 'Done' || self == oldSelf", check.Warning},
		{"!has(self.status) || !has(oldSelf.status) || self.status == oldSelf.status", "true", check.Warning},
		{"true", "true", check.Error},
		{"true", "oldSelf.phase != 'Failed' || self == oldSelf", check.Error},
		{"true", "self.phase == 'Retry' || self == oldSelf", check.Error},
		{"true", "self.phase == oldSelf.phase", check.Error},
		{"true", "google.protobuf.BoolValue{value: self.phase == 'Retry'} || self == oldSelf", check.Error},
		{"self.status == oldSelf.status || [self].all(o, o.status.phase == 'Retry')", "true", check.Error},
	} {
		before := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(definition, test.atRoot, "phase", test.atStatus)))
		after := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(definition, test.atRoot, "phase, replicas", test.atStatus)))
		report := upgrade.Review(t.Context(), before, after, options)
		worst := check.Off
		for _, f := range report.Findings {
			worst = max(worst, f.Severity)
		}
		if worst != test.want {
			t.Errorf("with the rules %s and %s: got %s, want a %s", test.atRoot, test.atStatus, lines(report), test.want)
		}
	}
}

func TestARatchetedFaultDoesNotHideANewRuleOnTheStatus(t *testing.T) {
	const definition = `{subresources: %s, openAPIV3Schema: {type: object, properties: {
		spec: {type: object, required: [zone], properties: {zone: {type: string}}},
		status: {type: object, x-kubernetes-validations: [{rule: "%s"}], properties: {phase: {type: string, enum: [Ready]}, replicas: {type: integer}}}}}}`
	for _, subresources := range []string{"{}", "{status: {}}"} {
		for _, object := range []string{"spec: {}\nstatus: {phase: Ready}", "spec: {zone: a}\nstatus: {phase: Old}"} {
			before := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(definition, subresources, "true")))
			after := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf(definition, subresources, "has(self.replicas)")))
			report := upgrade.Review(t.Context(), before, after, upgrade.Options{Cluster: upgrade.Cluster{Objects: views{"v1": named + object}}})
			if errorsOf(report) != "upgrade-object-invalid status.replicas" {
				t.Errorf("%q with the subresources %s: got %s, want an error at the status", object, subresources, lines(report))
			}
		}
	}
}

func TestANewRuleOnTheStatusSeesTheDefaultsOfTheVersionThatIsWritten(t *testing.T) {
	const entry = `{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
		spec: {type: object, required: [zone], properties: {zone: {type: string}}},
		status: {type: object, x-kubernetes-validations: [{rule: "%s"}], properties: {replicas: {type: integer, %s}}}}}}}`
	withRuleInV2 := func(rule string) *crd.CRD {
		return decode(t, versions(fmt.Sprintf(entry, "v1", true, "true", ""), fmt.Sprintf(entry, "v2", false, rule, "default: 1")))
	}
	const object = named + "spec: {}\nstatus: {}"
	report := upgrade.Review(t.Context(), withRuleInV2("true"), withRuleInV2("has(self.replicas)"), upgrade.Options{Cluster: upgrade.Cluster{Objects: views{"v1": object, "v2": object}}})
	if errorsOf(report) != "" {
		t.Errorf("got %s", lines(report))
	}
}

func TestExamplesOfANewVersionAreNoReasonToDenyIt(t *testing.T) {
	const size, zone = "properties: {size: {type: integer}}", "properties: {zone: {type: string}}"
	old := fixture.Decode(t, fixture.Fragment(t, versions(version("v1", "served storage", size))))
	next := fixture.Decode(t, fixture.Fragment(t, versions(version("v1", "served storage", size), version("v2", "served", zone))))
	for written, want := range map[string]string{"v2": "", "v1": "upgrade-data-lost spec.size", "v9": "upgrade-unverified spec.size"} {
		example := fixture.Widget("w", map[string]any{"size": int64(1)})
		example["apiVersion"] = "example.com/" + written
		cluster := upgrade.Cluster{Objects: upgrade.Supplied([]map[string]any{example})}
		if got := errorsOf(upgrade.Review(t.Context(), old, next, upgrade.Options{Cluster: cluster})); got != want {
			t.Errorf("with an object of %s: got %q, want %q", written, got, want)
		}
	}
}
