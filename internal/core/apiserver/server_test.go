package apiserver_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

// renaming converts between spec.size in v1 and spec.replicas in v2.
type renaming struct{}

func (renaming) Convert(_ context.Context, object map[string]any, to *schema.Version) (map[string]any, error) {
	spec := object["spec"].(map[string]any)
	if to.Name == "v2" {
		spec["replicas"] = spec["size"]
	} else {
		spec["size"] = spec["replicas"]
	}
	object["apiVersion"] = to.APIVersion()
	return object, nil
}

func TestConversionByWebhook(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, `
spec:
  conversion: {strategy: Webhook}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}
  - {name: v2, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {replicas: {type: integer}}}}}}}`))
	object := func() map[string]any { return storedWidget("v2", fixture.Parse(t, "spec: {replicas: 2}")) }

	known := apiserver.Server{CRD: c, Converter: renaming{}}.Create(t.Context(), object())
	if got, want := text.ShowWhole([]any{known.Stored["spec"], known.Object["spec"]}), `[{"size":2},{"replicas":2}]`; got != want {
		t.Errorf("stored and returned %s, want %s", got, want)
	}

	unknown := apiserver.Server{CRD: c}
	if got := unknown.Create(t.Context(), object()); got.Refused() || got.Stored["apiVersion"] != "example.com/v2" {
		t.Errorf("without a converter got %+v, want it stored in v2", got)
	}
	if got := unknown.Update(t.Context(), object(), known.Stored); !errors.Is(got.Err, apiserver.ErrUnknownConversion) {
		t.Errorf("an update that needs a conversion gave %v", got.Err)
	}
	if _, err := unknown.Read(t.Context(), storedWidget("v0", nil), c.Versions[0]); !errors.Is(err, apiserver.ErrNoSuchVersion) {
		t.Errorf("reading what is stored in a removed version gave %v", err)
	}
}

func TestMetadata(t *testing.T) {
	const (
		owner    = "{apiVersion: v1, kind: Pod, name: a, uid: '1', controller: true}"
		deleting = "deletionTimestamp: '2020-01-01T00:00:00Z'"
	)
	server := apiserver.Server{CRD: fixture.Schema(t, fixture.Fragment(t, "size: {type: integer}"))}
	for name, row := range map[string]struct{ old, sent, want, refusal string }{
		"a create drops what the server assigns": {sent: "{name: w, uid: '1', resourceVersion: '2', generation: 9, " + deleting + "}", want: "{name: w}"},
		"repeated owners are merged":             {sent: "{name: w, ownerReferences: [" + owner + ", " + owner + "]}", want: "{name: w, ownerReferences: [" + owner + "]}"},
		"two controllers are refused":            {sent: "{name: w, ownerReferences: [" + owner + ", " + strings.Replace(owner, "name: a", "name: b", 1) + "]}", refusal: "Only one reference"},
		"a name is generated":                    {sent: "{generateName: w-}", want: "{generateName: w-}"},
		"a name is needed":                       {sent: "{}", refusal: "name or generateName is required"},
		"the UID cannot change":                  {old: "{name: w, uid: '1'}", sent: "{name: w, uid: '2'}", refusal: "metadata.uid"},
		"the UID stays":                          {old: "{name: w, uid: '1'}", sent: "{name: w}", want: "{name: w, uid: '1'}"},
		"an old manifest has no UID":             {old: "{name: w}", sent: "{name: w, namespace: a, uid: '2'}", want: "{name: w, namespace: a, uid: '2'}"},
		"a deletion cannot be undone":            {old: "{name: w, " + deleting + "}", sent: "{name: w}", want: "{name: w, " + deleting + "}"},
		"an update cannot delete":                {old: "{name: w}", sent: "{name: w, " + deleting + "}", refusal: "metadata.deletionTimestamp"},
		"no finalizer is added while deleting":   {old: "{name: w, " + deleting + "}", sent: "{name: w, finalizers: [a.b/c]}", refusal: "no new finalizers"},
	} {
		t.Run(name, func(t *testing.T) {
			widget := func(metadata string) map[string]any {
				if metadata == "" {
					return nil
				}
				return storedWidget("v1", fixture.Parse(t, "spec: {}\nmetadata: "+metadata))
			}
			old := widget(row.old)
			got := server.Apply(t.Context(), widget(row.sent), old)
			if row.refusal != "" {
				if len(got.Errors) == 0 || !strings.Contains(got.Errors.ToAggregate().Error(), row.refusal) {
					t.Errorf("got %v, want a refusal with %q", got.Errors, row.refusal)
				}
			} else if difference := cmp.Diff(widget(row.want), got.Stored); difference != "" || len(got.Errors) > 0 {
				t.Errorf("got %v (-want +got):\n%s", got.Errors, difference)
			}
			if !cmp.Equal(old, widget(row.old)) {
				t.Errorf("the old object was changed to %v", old)
			}
		})
	}
}

func TestRulesSeeOnlyTheNamesOfEmbeddedMetadataUnlessTheIdentityIsDeclared(t *testing.T) {
	const (
		template = `template: {type: object, x-kubernetes-embedded-resource: true, properties: {%s metadata: {type: object, x-kubernetes-validations: [{rule: "%s"}],
			properties: {name: {type: string}, generateName: {type: string},
			labels: {type: object, additionalProperties: {type: string}, x-kubernetes-validations: [{rule: "%s"}]}}}}}`
		identity = "apiVersion: {type: string}, kind: {type: string},"
	)
	for _, test := range []struct{ declared, onMetadata, onLabels, refusal string }{
		{"", "true", "size(self) == 0", ""},
		{"", "has(self.labels)", "true", "rule compile error"},
		{"", "self.name != 'a'", "true", "failed rule: self.name != 'a'"},
		{identity, "true", "size(self) == 0", "failed rule: size(self) == 0"},
		{identity, "has(self.labels)", "true", ""},
	} {
		c := fixture.Schema(t, fixture.Fragment(t, fmt.Sprintf(template, test.declared, test.onMetadata, test.onLabels)))
		for _, unconfirmed := range []bool{false, true} {
			object := fixture.Widget("w", fixture.Parse(t, "template: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: a}}}"))
			got := apiserver.Server{CRD: c, Unconfirmed: unconfirmed}.Create(t.Context(), object)
			if got.Refused() != (test.refusal != "") || !unconfirmed && !strings.Contains(fmt.Sprint(got.Errors), test.refusal) {
				t.Errorf("%+v, unconfirmed %t: refused %t with %v", test, unconfirmed, got.Refused(), got.Errors)
			}
		}
	}
}

func TestAKeyedListWithOneItemThatIsNoObject(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, `ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}}}}`))
	got := apiserver.Server{CRD: c}.Create(t.Context(), fixture.Widget("w", fixture.Parse(t, "ports: [1]")))
	if !strings.Contains(fmt.Sprint(got.Errors), "must be an object for an array of list-type map") {
		t.Errorf("got %v", got.Errors)
	}
}

// A quadratic validator takes from minutes to hours on each of these, and so runs into the tests' time limit.
func TestAnObjectWithManyInvalidItems(t *testing.T) {
	const count = 100_000
	items, keys := make([]any, count), map[string]any{}
	for i := range items {
		items[i] = int64(count - i)
		keys[text.ShowWhole(i)] = int64(1)
	}
	for name, row := range map[string]struct {
		schema string
		value  any
		errors int
	}{
		"keyword":        {"{type: array, items: {type: integer, maximum: 0}}", items, count},
		"rule":           {"{type: array, items: {type: integer, x-kubernetes-validations: [{rule: self < 0}]}}", items, count},
		"loop":           {"{type: array, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(i, i > 1)'}]}", items, 1},
		"junctor":        {"{type: array, items: {type: integer}, allOf: [{items: {maximum: 0}}]}", items, 1},
		"map":            {"{type: object, additionalProperties: {type: integer, maximum: 0}}", keys, count},
		"forbidden keys": {"{type: object, additionalProperties: false}", keys, count},
	} {
		t.Run(name, func(t *testing.T) {
			server := apiserver.Server{CRD: fixture.Schema(t, fixture.WithSpec(fixture.Parse(t, row.schema)))}
			stored := storedWidget("v1", map[string]any{"spec": row.value})
			if got := server.Create(t.Context(), runtime.DeepCopyJSON(stored)); len(got.Errors) != row.errors {
				t.Errorf("a create got %d errors, want %d", len(got.Errors), row.errors)
			}
			few := apiserver.Server{CRD: server.CRD, Shared: true, FewErrors: true}
			if got := few.Create(t.Context(), stored); len(got.Errors) != 1 || len(got.Violations) != row.errors {
				t.Errorf("with FewErrors got %d errors for %d violations", len(got.Errors), len(got.Violations))
			}
			// The API server pairs no key with its old value unless it has a schema.
			if got := server.Update(t.Context(), runtime.DeepCopyJSON(stored), stored); got.Refused() != (name == "forbidden keys") {
				t.Errorf("an update that changes nothing got %d errors", len(got.Errors))
			}
			ended, end := context.WithCancel(t.Context())
			end()
			if got := server.Create(ended, runtime.DeepCopyJSON(stored)); !errors.Is(got.Err, context.Canceled) || len(got.Violations) > 0 {
				t.Errorf("after the end of the context got %v and %d violations", got.Err, len(got.Violations))
			}
		})
	}
}

func TestRulesAreWordedAlikeWhenThereAreTooManyToConfirm(t *testing.T) {
	const field = `
type: object
properties:
  list: {type: array, items: {type: integer, x-kubernetes-validations: [{rule: self < 0}, {rule: 1 / self > 0, message: ' divides '}]}}
  map: {type: object, additionalProperties: {type: string, x-kubernetes-validations: [{rule: self == '', messageExpression: "'not ' + self"}]}}
x-kubernetes-validations:
- {rule: 'false', fieldPath: ".map['a.b']", reason: FieldValueForbidden, message: forbidden}
- {rule: 'false', reason: FieldValueDuplicate}`
	refusalsWith := func(copies int) (messages []string) {
		properties, spec := map[string]any{}, map[string]any{}
		for i := range copies {
			name := "f" + text.ShowWhole(i)
			properties[name], spec[name] = fixture.Parse(t, field), fixture.Parse(t, "{list: [0], map: {c.d: e}}")
		}
		c := fixture.Schema(t, fixture.WithSpec(map[string]any{"type": "object", "properties": properties}))
		for _, err := range (apiserver.Server{CRD: c}).Create(t.Context(), fixture.Widget("w", spec)).Errors {
			if strings.HasPrefix(err.Field, "spec.f0") {
				messages = append(messages, err.Error())
			}
		}
		slices.Sort(messages)
		return messages
	}
	if want, got := refusalsWith(1), refusalsWith(50); len(want) != 5 || !slices.Equal(got, want) {
		t.Errorf("got %q, and from upstream %q", got, want)
	}
}

func TestSharedWritesChangeNothingAndGiveTheSameResult(t *testing.T) {
	accepted := 0
	for seed := range 150 {
		g := fixture.NewGenerator(seed)
		root := g.WrittenSchema()
		c := fixture.Schema(t, fixture.Manifest(g.WrittenVersion("v1", true, g.Mutate(root)), g.WrittenVersion("v2", false, root)))
		for range 6 {
			stored := g.EditObject(root, storedWidget("v1", nil))
			object := g.EditObject(root, stored)
			object["apiVersion"] = "example.com/v2"
			before := text.ShowWhole([]any{object, stored})
			for _, write := range []func(apiserver.Server, context.Context, map[string]any, map[string]any) apiserver.Result{
				apiserver.Server.Update, apiserver.Server.UpdateStatus,
				func(s apiserver.Server, ctx context.Context, object, _ map[string]any) apiserver.Result {
					return s.Create(ctx, object)
				},
			} {
				want := write(apiserver.Server{CRD: c, Unconfirmed: true}, t.Context(), runtime.DeepCopyJSON(object), stored)
				got := write(apiserver.Server{CRD: c, Unconfirmed: true, Shared: true}, t.Context(), object, stored)
				if got.Refused() != want.Refused() || !cmp.Equal(got.Stored, want.Stored) || !got.Refused() && !cmp.Equal(got.Object, want.Object) {
					t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
				}
				if after := text.ShowWhole([]any{object, stored}); after != before {
					t.Fatalf("seed %d: a write changed %s to %s", seed, before, after)
				}
				if !got.Refused() {
					accepted++
				}
			}
		}
	}
	if accepted < 300 {
		t.Errorf("only %d writes were accepted", accepted)
	}
}
