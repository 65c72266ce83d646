package example

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/test/fixture"
)

func versionOf(t *testing.T, fragment string) *schema.Version {
	t.Helper()
	return fixture.Schema(t, fixture.Fragment(t, fragment)).Versions[0]
}

func TestValuesAreOnesThatAPersonWouldRecognise(t *testing.T) {
	v := versionOf(t, `
type: object
required: [region, port, id, replicas]
example: {replicas: 3}
properties:
  region: {type: string, example: eu-west}
  wrong: {type: string, maxLength: 8, example: far too long for it}
  mode: {type: string, enum: [Fast, Safe], default: Safe}
  port: {type: integer, maximum: 65535}
  replicas: {type: integer}
  id: {type: string, format: uuid}
  code: {type: string, pattern: '^[0-9]{3}$'}
  image: {type: string}
  hosts: {type: array, items: {type: string}}
  name: {type: string, maxLength: 63, x-kubernetes-validations: [{rule: "self.startsWith('x-')"}]}`)
	const required = `"id":"00000000-0000-4000-8000-000000000000"`
	smallest, err := Smallest(t.Context(), v)
	want := `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"widget-sample"},"spec":{` + required + `,"port":8080,"region":"eu-west","replicas":3}}`
	if got := text.ShowWhole(smallest); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	full, err := Full(t.Context(), v)
	want = `{"code":"111","hosts":["example.com"],` + required + `,"image":"registry.example.com/app:1.0","mode":"Safe","name":"x-","port":8080,"region":"eu-west","replicas":3,"wrong":"example"}`
	if got := text.ShowWhole(full["spec"]); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestFieldsThatExcludeEachOtherGetAnItemEach(t *testing.T) {
	v := versionOf(t, `
steps:
  type: array
  maxItems: 8
  items:
    type: object
    required: [type]
    properties: {type: {type: string, enum: [Run, Wait]}, run: {type: string}, wait: {type: integer}}
    x-kubernetes-validations:
    - rule: has(self.run) == (self.type == 'Run')
    - rule: has(self.wait) == (self.type == 'Wait')`)
	full, err := Full(t.Context(), v)
	if got, want := text.ShowWhole(full["spec"]), `{"steps":[{"type":"Wait","wait":1},{"run":"example","type":"Run"}]}`; err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestTheObstacleIsNamed(t *testing.T) {
	_, err := Full(t.Context(), versionOf(t, "{type: object, required: [a], properties: {a: {type: integer, x-kubernetes-validations: [{rule: self * self < 0}]}}}"))
	if _, named := errors.AsType[*ObstacleError](err); !named || !strings.Contains(err.Error(), "spec.a breaks the rule `self * self < 0`") {
		t.Errorf("got %v", err)
	}
}

func TestObjectsOfGeneratedSchemasAreValidAndTheSameOnEveryRun(t *testing.T) {
	built := 0
	for seed := range 200 {
		manifest := fixture.WithSpec(fixture.NewGenerator(seed).Object(3))
		v := fixture.Schema(t, manifest).Versions[0]
		full, err := Full(t.Context(), v)
		if err != nil || !v.Structural() {
			continue
		}
		built++
		if again, _ := Full(t.Context(), fixture.Schema(t, manifest).Versions[0]); text.ShowWhole(again) != text.ShowWhole(full) {
			t.Errorf("seed %d: got %s and then %s", seed, text.ShowWhole(full), text.ShowWhole(again))
		}
		for _, object := range append(Varied(t.Context(), v, 8), full) {
			if result := (apiserver.Server{CRD: v.CRD}).Create(t.Context(), runtime.DeepCopyJSON(object)); result.Refused() {
				t.Errorf("seed %d: %s is refused: %v", seed, text.ShowWhole(object), result.Errors)
			}
		}
	}
	if built < 50 {
		t.Errorf("only %d schemas had an object", built)
	}
}

func TestFullObjectsReachMostFieldsOfTheCorpus(t *testing.T) {
	declared, reached := 0, 0
	for _, manifest := range fixture.Corpus(t, "crds") {
		for _, v := range fixture.Schema(t, manifest).Served() {
			full, err := Full(t.Context(), v)
			if err != nil {
				t.Errorf("%s %s: %v", v.CRD.Name(), v.Name, err)
			}
			own, ownReached := 0, 0
			for _, n := range v.Root().Walk() {
				if n.Step == schema.Property && !n.InStatus() {
					own++
					if reaches(full, n.Path()) {
						ownReached++
					}
				}
			}
			if declared, reached = declared+own, reached+ownReached; ownReached*10 < own*7 {
				t.Logf("%s %s: %d of %d", v.CRD.Name(), v.Name, ownReached, own)
			}
		}
	}
	t.Logf("reached %d of %d fields", reached, declared)
	if reached*10 < declared*9 {
		t.Error("want at least 90%")
	}
}
