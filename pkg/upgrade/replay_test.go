package upgrade_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// storeFunc is a Store of one function.
type storeFunc iter.Seq2[upgrade.Page, error]

func (s storeFunc) Pages(context.Context, *crd.CRD, string, int) iter.Seq2[upgrade.Page, error] {
	return iter.Seq2[upgrade.Page, error](s)
}

// lines gives the findings of a review a line each.
func lines(report upgrade.Report) string {
	var all []string
	for _, f := range check.Merge(report.Findings) {
		all = append(all, fmt.Sprintf("%s[%s] %s", f.Severity, f.Check, f.Message))
	}
	return strings.Join(all, "\n")
}

func decode(t *testing.T, fragment string) *crd.CRD {
	t.Helper()
	return fixture.Decode(t, fixture.Fragment(t, fragment))
}

func report(ctx context.Context, t *testing.T, before, after string, objects upgrade.Store) string {
	t.Helper()
	return lines(upgrade.Review(ctx, decode(t, before), decode(t, after), upgrade.Options{Cluster: upgrade.Cluster{Objects: objects}}))
}

func widgets(t *testing.T, rests ...string) (objects []map[string]any) {
	t.Helper()
	for i, rest := range rests {
		objects = append(objects, fixture.Parse(t, fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w%d}, %s}", i, rest)))
	}
	return objects
}

func TestReplayOutcomes(t *testing.T) {
	const withStatus = "openAPIV3Schema: {type: object, properties: {status: {type: object, properties: {%s}}}}"
	const twoVersions = `versions:
- {name: v1, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {zone: {type: string}}}}}
- {name: v2, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}`
	version := func(name string, storage bool, keywords string) string {
		return fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, %s}}}", name, storage, keywords)
	}
	for name, test := range map[string]struct {
		before, after string
		objects       []string
		want          string
	}{
		"each object counts once": {
			"l: {type: array, items: {type: integer}}", "l: {type: array, items: {type: integer, maximum: 1}}",
			[]string{"spec: {l: [2, 3]}", "spec: {l: [1]}", "spec: {l: [4]}"},
			"error[upgrade-object-invalid] spec.l.* gets maximum: 1: 2 of 3 stored objects would become invalid, and could not be created again through v1",
		},
		"already invalid": {
			"a: {type: integer, maximum: 9}", "a: {type: integer, maximum: 5}", []string{"spec: {a: 10}"},
			"warning[upgrade-breaking] spec.a lowers its maximum from 9 to 5; no stored object is harmed",
		},
		"only the old default is lost": {
			"a: {type: integer, default: 3}", "b: {type: integer}", []string{"spec: {}", "spec: {a: 3}"},
			"warning[upgrade-data-lost] spec.a is removed: 2 of 2 stored objects would lose only status, old defaults or empty values",
		},
		"more than the default is lost": {
			"a: {type: integer, default: 3}", "b: {type: integer}", []string{"spec: {}", "spec: {a: 4}"},
			"error[upgrade-data-lost] spec.a is removed: 1 of 2 stored objects would lose data, which a read through v1 would not show",
		},
		"only status is lost": {
			fmt.Sprintf(withStatus, "a: {type: string}"), fmt.Sprintf(withStatus, ""), []string{"status: {a: x}"},
			"warning[upgrade-data-lost] status.a is removed: 1 of 1 stored object would lose only status, old defaults or empty values",
		},
		"a new default breaks an old rule": {
			"{type: object, properties: {a: {type: string}, b: {type: string}}, x-kubernetes-validations: [{rule: '!has(self.a) || !has(self.b)'}]}",
			"{type: object, properties: {a: {type: string, default: x}, b: {type: string}}, x-kubernetes-validations: [{rule: '!has(self.a) || !has(self.b)'}]}",
			[]string{"spec: {b: secret}", "spec: {}"},
			`error[upgrade-object-invalid] spec.a gets the default "x": 1 of 2 stored objects would become invalid, and could not be created again through v1`,
		},
		"a rule that lets old values stay refuses them in a restore": {
			"a: {type: integer}", "a: {type: integer, x-kubernetes-validations: [{rule: 'self < 5 || oldSelf.hasValue() && oldSelf.value() == self', optionalOldSelf: true}]}",
			[]string{"spec: {a: 7}"},
			"error[upgrade-object-invalid] spec.a gets the rule `self < 5 || oldSelf.hasValue() && oldSelf.value() == self`: " +
				"1 of 1 stored object would become invalid, and could not be created again through v1",
		},
		"a constraint at the root is not ratcheted": {
			"openAPIV3Schema: {type: object}", "openAPIV3Schema: {type: object, properties: {spec: {type: object}}, required: [spec]}", []string{"extra: 1"},
			"error[upgrade-object-frozen] the object now requires spec: 1 of 1 stored object could not be written through v1, not even to change a label or remove a finalizer",
		},
		"an object of nothing but defaults is lost": {
			"o: {type: object, properties: {a: {type: integer, default: 3}}}", "b: {type: integer}", []string{"spec: {o: {}}"},
			"warning[upgrade-data-lost] spec.o is removed: 1 of 1 stored object would lose only status, old defaults or empty values",
		},
		"a marker is lost": {
			"o: {type: object}", "b: {type: integer}", []string{"spec: {o: {}}"},
			"error[upgrade-data-lost] spec.o is removed: 1 of 1 stored object would lose data, which a read through v1 would not show",
		},
		"an invalid object breaks one more rule": {
			"{type: object, properties: {a: {type: string}}, x-kubernetes-validations: [{rule: self.a.size() > 5}]}",
			"{type: object, properties: {a: {type: string}}, x-kubernetes-validations: [{rule: self.a.size() > 5}, {rule: self.a == 'x'}]}", []string{"spec: {a: z}"},
			"warning[upgrade-object-invalid] spec gets the rule `self.a == 'x'`: 1 of 1 stored object would break one more constraint, besides those already broken in v1",
		},
		"the storage version's default meets another version's new requirement": {
			"versions: [" + version("v1", true, "") + "," + version("v2", false, "description: d") + "]",
			"versions: [" + version("v1", true, "properties: {b: {type: string, default: x}}") + "," + version("v2", false, "required: [b], properties: {b: {type: string}}") + "]",
			[]string{"extra: 1"},
			"warning[upgrade-breaking] the object now requires b; no stored object is harmed\n" +
				`warning[upgrade-default-changed] b gets the default "x": 1 of 1 stored object would get it`,
		},
		"storage moves to a new, stricter version": {
			"versions: [" + version("v1", true, "properties: {size: {type: integer}}") + "]",
			"versions: [" + version("v1", false, "properties: {size: {type: integer}}") + "," + version("v2", true, "properties: {size: {type: integer, maximum: 5}}") + "]",
			[]string{"size: 9"},
			"error[upgrade-object-invalid] size gets maximum: 5 as storage moves from v1 to v2: 1 of 1 stored object would become invalid, and could not be created again through v2\n" +
				"note[upgrade-storage-moved] the storage version moves from v1 to v2",
		},
		"storage moves to a version without the field": {
			fmt.Sprintf(twoVersions, true, false), fmt.Sprintf(twoVersions, false, true), []string{"zone: east"},
			"error[upgrade-data-lost] zone is removed as storage moves from v1 to v2: 1 of 1 stored object would lose data with the next write through v1\n" +
				"note[upgrade-storage-moved] the storage version moves from v1 to v2",
		},
	} {
		if got := report(t.Context(), t, test.before, test.after, upgrade.Supplied(widgets(t, test.objects...))); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, test.want)
		}
	}
}

func TestUnreadObjectsAreAnErrorThatSaysWhy(t *testing.T) {
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	for _, test := range []struct {
		objects upgrade.Store
		want    string
	}{
		{nil, "the stored objects were not supplied"},
		{storeFunc(func(yield func(upgrade.Page, error) bool) { yield(upgrade.Page{}, errors.New("forbidden")) }), "the stored objects could not be read: forbidden"},
		{storeFunc(func(yield func(upgrade.Page, error) bool) {
			yield(upgrade.Page{Items: widgets(t, "spec: {}", "spec: {}"), Remaining: 7}, nil)
			timeUp()
			yield(upgrade.Page{}, ctx.Err())
		}), "the time ran out after 2 of 9 stored objects"},
	} {
		want := "error[upgrade-unverified] spec.a gets maximum: 1, and " + test.want
		if got := report(ctx, t, "a: {type: integer}", "a: {type: integer, maximum: 1}", test.objects); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASafeUpdateReadsNothing(t *testing.T) {
	objects := storeFunc(func(func(upgrade.Page, error) bool) { t.Error("the objects were listed") })
	if got := report(t.Context(), t, "a: {type: integer, maximum: 1}", "{a: {type: integer}, b: {type: string}}", objects); got != "" {
		t.Errorf("got %s, want nothing", got)
	}
}

func TestDeletionCountsTheObjects(t *testing.T) {
	c := fixture.Decode(t, fixture.Fragment(t, "a: {type: integer}"))
	for count, want := range map[int]string{
		0: "note: the CRD is deleted; it has no objects", 1: "error: deleting the CRD would delete 1 stored object",
		5: "error: deleting the CRD would delete 5 stored objects", 12: "error: deleting the CRD would delete 12 stored objects",
	} {
		objects := widgets(t, strings.Fields(strings.Repeat("spec ", count))...)
		f := upgrade.Review(t.Context(), c, nil, upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(objects)}}).Findings[0]
		if got := fmt.Sprintf("%s: %s", f.Severity, f.Message); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAReplayThatCannotFinishOnlyWarnsIfTheProofHolds(t *testing.T) {
	broken := storeFunc(func(yield func(upgrade.Page, error) bool) { yield(upgrade.Page{}, errors.New("etcd is down")) })
	const before, after = "a: {type: integer, minimum: 5}", "a: {type: integer, minimum: 5, x-kubernetes-validations: [{rule: self > 0}]}"
	want := "warning[upgrade-unverified] the schemas show no harm to valid objects, but the stored objects could not be read: etcd is down"
	if got := report(t.Context(), t, before, after, broken); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := report(t.Context(), t, before, after, nil); got != "" {
		t.Errorf("with no objects: got %s, want nothing", got)
	}
}

func TestObjectsBeingDeletedDoNotHoldUpTheirCRD(t *testing.T) {
	objects := widgets(t, "spec: {}", "spec: {}")
	for _, want := range []string{
		"error[crd-deleted] deleting the CRD would delete 1 stored object",
		"note[crd-deleted] the CRD is deleted; it has no objects",
	} {
		objects[0]["metadata"].(map[string]any)["deletionTimestamp"] = "2020-01-01T00:00:00Z"
		options := upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(objects)}}
		if got := lines(upgrade.Review(t.Context(), decode(t, "a: {type: integer}"), nil, options)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		objects[0], objects[1] = objects[1], objects[0]
	}
}

func TestDeletingACRDThatServesNothing(t *testing.T) {
	c := decode(t, "versions: [{name: v1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}]")
	cluster := storeFunc(func(yield func(upgrade.Page, error) bool) {
		yield(upgrade.Page{}, apierrors.NewNotFound(runtimeschema.GroupResource{}, ""))
	})
	for name, test := range map[string]struct {
		options upgrade.Options
		want    check.Severity
	}{
		"no files":                 {upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(nil)}}, check.Note},
		"a file":                   {upgrade.Options{Cluster: upgrade.Cluster{Objects: upgrade.Supplied(widgets(t, "spec: {}"))}}, check.Error},
		"a cluster":                {upgrade.Options{Cluster: upgrade.Cluster{Objects: cluster}}, check.Warning},
		"after an accepted update": {upgrade.Options{Cluster: upgrade.Cluster{Objects: cluster}, MayHideObjects: true}, check.Error},
	} {
		if got := upgrade.Review(t.Context(), c, nil, test.options).Findings[0]; got.Severity != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Severity, got.Message, test.want)
		}
	}
}
