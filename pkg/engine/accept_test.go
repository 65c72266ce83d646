package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

// change is a write of the Widget CRD, as fragments. A deletion has no after.
type change struct {
	before, after string
	// stored holds the spec of each object, and is nil if they are not supplied.
	stored []string
}

func (c change) request(t *testing.T, phase engine.Phase, token string) engine.Request {
	t.Helper()
	request := engine.Request{Phase: phase, Old: fixture.Decode(t, fixture.Fragment(t, c.before))}
	if token != "" {
		request.Old.Definition().Annotations = map[string]string{engine.AcceptAnnotation: "other, " + token}
	}
	if c.after != "" {
		request.New = fixture.Decode(t, fixture.Fragment(t, c.after))
	}
	if c.stored != nil {
		var objects []map[string]any
		for i, spec := range c.stored {
			objects = append(objects, fixture.Widget(fmt.Sprint("secret", i), fixture.Parse(t, spec)))
		}
		request.Cluster.Objects = upgrade.Supplied(objects)
	}
	return request
}

func (c change) review(t *testing.T, phase engine.Phase, token string) engine.Verdict {
	t.Helper()
	return engine.New(engine.Options{}).Review(t.Context(), c.request(t, phase, token))
}

func (c change) with(stored ...string) change {
	c.stored = stored
	return c
}

func copies(count int, spec string) []string { return slices.Repeat([]string{spec}, count) }

const twoNumbers = "{a: {type: integer}, b: {type: integer}}"

var (
	lowersBoth = change{before: twoNumbers, after: "{a: {type: integer, maximum: 5}, b: {type: integer, maximum: 5}}"}
	deletion   = change{before: twoNumbers}
)

func TestATokenAcceptsOnlyWhatItsReaderWasShown(t *testing.T) {
	versions := func(beta, stable string) string {
		const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}"
		return "versions: [" + fmt.Sprintf(version, "v1beta1", false, beta) + "," + fmt.Sprintf(version, "v1", true, stable) + "]"
	}
	const zone = "zone: {type: string}"
	const anything = "o: {type: object, x-kubernetes-preserve-unknown-fields: true}"
	narrowed := change{before: anything, after: "o: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {p: {type: object, required: [q], properties: {q: {type: integer}}}}}"}
	for name, test := range map[string]struct {
		shown, later      change
		limited, portable bool
	}{
		"the same":           {lowersBoth.with("a: 9"), lowersBoth.with("a: 9"), true, true},
		"one more object":    {lowersBoth.with("a: 9"), lowersBoth.with("a: 9", "a: 8"), true, true},
		"one harm fewer":     {lowersBoth.with("a: 9", "b: 9"), lowersBoth.with("b: 9"), true, true},
		"many more objects":  {lowersBoth.with("a: 9"), lowersBoth.with(copies(9, "a: 9")...), false, true},
		"another harm":       {lowersBoth.with("a: 9"), lowersBoth.with("a: 9", "b: 9"), false, true},
		"a worse outcome":    {narrowed.with("o: {p: {}}"), narrowed.with("o: {p: {q: 1, r: 2}}"), false, true},
		"harm once verified": {lowersBoth, lowersBoth.with("a: 9"), false, true},
		"unverified later":   {lowersBoth.with("a: 9"), lowersBoth, false, true},
		"another bound": {
			lowersBoth.with("a: 9"), change{twoNumbers, strings.Replace(lowersBoth.after, "5", "4", 1), []string{"a: 9"}}, false, false,
		},
		"another description": {
			lowersBoth.with("a: 9"), change{twoNumbers, strings.Replace(lowersBoth.after, "type:", "description: d, type:", 1), []string{"a: 9"}}, true, true,
		},
		"another version": {
			change{versions(zone, zone), versions("", zone), []string{"zone: a"}}, change{versions("", zone), versions("", ""), []string{"zone: a"}}, false, false,
		},
		"the same deletion":     {deletion.with("a: 1"), deletion.with("a: 1"), true, true},
		"deleting many more":    {deletion.with("a: 1"), deletion.with(copies(51, "a: 1")...), false, true},
		"deleting a great many": {deletion.with(copies(120, "a: 1")...), deletion.with(copies(900, "a: 1")...), false, true},
		"deleting for updating": {lowersBoth.with("a: 9"), deletion.with("a: 9"), false, false},
	} {
		for phase, want := range map[engine.Phase]bool{engine.Validating: test.limited, engine.Installing: test.portable} {
			shown := test.shown.review(t, phase, "")
			if !shown.Denied() || !test.later.review(t, engine.Validating, "").Denied() {
				t.Fatalf("%s: a change is not denied without a token", name)
			}
			if !strings.HasSuffix(shown.Findings[0].Help, "kubectl annotate crd widgets.example.com crdguard.io/accept="+shown.Token) {
				t.Errorf("%s: no command in %q", name, shown.Findings[0].Help)
			}
			if later := test.later.review(t, engine.Validating, shown.Token); later.Accepted != want || later.Denied() == want {
				t.Errorf("%s: %s accepted: %t, want %t", name, shown.Token, later.Accepted, want)
			}
		}
	}
}

func TestATokenFromADenialLapsesAfterADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		harmful := lowersBoth.with("a: 9")
		limited, portable := harmful.review(t, engine.Validating, "").Token, harmful.review(t, engine.Installing, "").Token
		time.Sleep(23 * time.Hour)
		if harmful.review(t, engine.Validating, limited).Denied() {
			t.Error("the token lapsed within 23 hours")
		}
		time.Sleep(time.Hour)
		if verdict := harmful.review(t, engine.Validating, limited); !verdict.Denied() || !strings.Contains(verdict.Findings[0].Note, "lapsed") {
			t.Errorf("after a day: got %+v, want a denial that says why", verdict.Findings[0])
		}
		if harmful.review(t, engine.Validating, portable).Denied() {
			t.Error("the token of diff lapsed")
		}
	})
}

func TestATokenThatIsCutShortOrEditedAcceptsNothing(t *testing.T) {
	harmful := lowersBoth.with(copies(12, "a: 9")...)
	token := harmful.review(t, engine.Validating, "").Token
	damaged := []string{token + "0", "p" + token[1:17]}
	for length := 1; length < len(token); length++ {
		damaged = append(damaged, token[:length])
	}
	for _, each := range damaged {
		if !harmful.review(t, engine.Validating, each).Denied() {
			t.Errorf("%s was taken for %s", each, token)
		}
	}
}

func TestATokenForADeletionFromADenialHoldsTheUID(t *testing.T) {
	request := deletion.with("a: 1").request(t, engine.Validating, deletion.with("a: 1").review(t, engine.Validating, "").Token)
	request.Old.Definition().UID = "another"
	if !engine.New(engine.Options{}).Review(t.Context(), request).Denied() {
		t.Error("the token accepted the deletion of a later CRD of the same name")
	}
}

var pinned = change{before: "{a: {type: integer}, b: {type: string}}", after: "{a: {type: integer, maximum: 3, x-kubernetes-validations: [{rule: self != 2}]}}"}

func TestTokensOfTheFirstFormatAcceptNothing(t *testing.T) {
	verdict := pinned.review(t, engine.Validating, "t5b512716b645")
	if !verdict.Denied() || !strings.Contains(verdict.Findings[0].Note, "t5b512716b645 is of an earlier format") {
		t.Errorf("got %+v, want a denial that says why", verdict.Findings[0])
	}
}

// Users keep portable tokens in Git, so the same change must give the same token in every release.
func TestPortableTokensStayTheSame(t *testing.T) {
	for want, c := range map[string]change{"p886d07bdbb7b2b47": pinned, "p848f941395a23cea": deletion} {
		for _, release := range []crd.Release{crd.OldestRelease, crd.NewestRelease} {
			request := c.request(t, engine.Installing, "")
			request.Old = fixture.DecodeFor(t, fixture.Fragment(t, c.before), release)
			if c.after != "" {
				request.New = fixture.DecodeFor(t, fixture.Fragment(t, c.after), release)
			}
			if got := engine.New(engine.Options{Release: release}).Review(t.Context(), request).Token; got != want {
				t.Errorf("on %s: got %s, want %s", release, got, want)
			}
		}
	}
}

func TestHiddenObjectsAreNeitherNamedNorCounted(t *testing.T) {
	for _, c := range []change{lowersBoth, deletion} {
		answer := func(t *testing.T, dryRun bool, stored ...string) engine.Verdict {
			t.Helper()
			request := c.with(stored...).request(t, engine.Validating, "")
			request.HideObjects, request.DryRun = true, dryRun
			verdict := engine.New(engine.Options{}).Review(t.Context(), request)
			verdict.ObjectsTried = 0 // It is for the caller, not for the user.
			return verdict
		}
		synctest.Test(t, func(t *testing.T) {
			one, many := answer(t, false, "a: 9"), answer(t, false, copies(7, "a: 9")...)
			if shown := fmt.Sprintf("%+v", one); !one.Denied() || shown != fmt.Sprintf("%+v", many) || strings.Contains(shown, "secret") {
				t.Errorf("a real write got\n%+v\nand\n%+v", one, many)
			}
			harmful, harmless := answer(t, true, "a: 9"), answer(t, true, "a: 1")
			if harmful.Denied() || len(harmful.Findings) == 0 || fmt.Sprintf("%+v", harmful) != fmt.Sprintf("%+v", harmless) {
				t.Errorf("a dry run got\n%+v\nand\n%+v", harmful, harmless)
			}
		})
	}
}
