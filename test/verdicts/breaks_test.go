package verdicts_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/fixture"
)

// releasePair is one CRD in two releases.
type releasePair struct{ old, next map[string]any }

func TestWitnessesOfBreaks(t *testing.T) {
	var pairs []releasePair
	for _, name := range slices.Sorted(maps.Keys(fixture.Breaks)) {
		change := fixture.Breaks[name]
		pairs = append(pairs, releasePair{fixture.Fragment(t, "f: "+change.Before), fixture.Fragment(t, "f: "+change.After)})
	}
	if shown, unshown := newServer(t).confirmBreaks(t, pairs); shown < len(pairs) || unshown > 0 {
		t.Errorf("%d changes gave %d breaks with a witness and %d without", len(pairs), shown, unshown)
	}
}

func TestWitnessesThatBreaksShare(t *testing.T) {
	// changed gives every object hundreds of defaults, beside twelve fields of one schema.
	changed := func(schema string) map[string]any {
		var fields []string
		for i := range 300 {
			fields = append(fields, fmt.Sprintf("same%d: {type: integer, default: 1}", i))
		}
		for i := 0; i < 12 && schema != ""; i++ {
			fields = append(fields, fmt.Sprintf("changed%d: %s", i, schema))
		}
		return fixture.Fragment(t, "{"+strings.Join(fields, ", ")+"}")
	}
	s, old := newServer(t), changed("{type: integer, default: 1}")
	var pairs []releasePair
	for _, schema := range []string{"", "{type: integer, default: 2}", "{type: integer, default: 1, maximum: 5}", "{type: integer, default: 1, x-kubernetes-validations: [{rule: self < 5}]}"} {
		pairs = append(pairs, releasePair{old, changed(schema)})
		witnesses := map[string]bool{}
		for _, f := range s.engine.Review(t.Context(), engine.Request{Phase: engine.Releasing, Old: s.decode(t, old), New: s.decode(t, changed(schema))}).Findings {
			witnesses[text.ShowWhole(f.Witness)] = true
		}
		if len(witnesses) > 2 {
			t.Errorf("to %q: twelve breaks have %d witnesses, want at most 2", schema, len(witnesses))
		}
	}
	if shown, unshown := s.confirmBreaks(t, pairs); shown != 12*len(pairs) || unshown > 0 {
		t.Errorf("got %d breaks with a witness and %d without", shown, unshown)
	}
}

func TestWitnessesOfBreaksInTheCorpus(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(controlplane.Corpus(t), "UPGRADES.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var pairs []releasePair
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		released := map[string]map[string]any{}
		for _, old := range fixture.Corpus(t, filepath.Join(cells[0], cells[1])) {
			released[nameOf(old)] = old
		}
		for _, next := range fixture.Corpus(t, filepath.Join(cells[0], cells[2])) {
			if old := released[nameOf(next)]; old != nil && next["kind"] == "CustomResourceDefinition" {
				pairs = append(pairs, releasePair{old, next})
			}
		}
	}
	shown, unshown := newServer(t).confirmBreaks(t, pairs)
	t.Logf("%d breaks at a field have a witness, and %d have none", shown, unshown)
	if shown < 19*unshown || shown == 0 {
		t.Error("want a witness for at least 95%")
	}
}

func nameOf(manifest map[string]any) string {
	return (&unstructured.Unstructured{Object: manifest}).GetName()
}

// confirmBreaks installs both CRDs of each pair side by side, and sends each witness to both.
func (s *server) confirmBreaks(t *testing.T, pairs []releasePair) (shown, unshown int) {
	t.Helper()
	type confirmation struct {
		old, next *crd.CRD
		findings  []check.Finding
	}
	var confirmations []confirmation
	var manifests []map[string]any
	for _, pair := range pairs {
		request := engine.Request{Phase: engine.Releasing, Old: s.decode(t, pair.old), New: s.decode(t, pair.next)}
		var findings []check.Finding
		for _, f := range s.engine.Review(t.Context(), request).Findings {
			switch f.Check {
			case "breaks-objects":
				findings = append(findings, f)
			case "break-not-ruled-out":
				unshown++
			}
		}
		if len(findings) == 0 {
			continue
		}
		for _, manifest := range []map[string]any{pair.old, pair.next} {
			manifest = inOwnGroup(runtime.DeepCopyJSON(manifest), len(manifests))
			unstructured.RemoveNestedField(manifest, "spec", "conversion") // No conversion webhook runs here.
			manifests = append(manifests, manifest)
		}
		installed := manifests[len(manifests)-2:]
		confirmations = append(confirmations, confirmation{s.decode(t, installed[0]), s.decode(t, installed[1]), findings})
	}
	s.install(t, manifests)

	for _, c := range confirmations {
		for _, f := range c.findings {
			shown++
			accepted := sentTo(c.old, f, "")
			accepted.Claim = &check.Claim{Before: accepted.Claim.Before, Outcome: check.Stored, At: fieldpath.Pointer{"kind"}, Value: f.Witness["kind"]}
			if err := s.verify(t.Context(), c.old, &accepted); err != nil {
				t.Errorf("%s %s: the old CRD refuses %.1000s: %v", f.CRD, f.Message, text.ShowWhole(f.Witness), err)
			}
			broken := sentTo(c.next, f, "")
			if f.Claim.Outcome == check.Refused {
				broken = sentTo(c.next, f, f.Claim.ReadAs)
			}
			if err := s.verify(t.Context(), c.next, &broken); err != nil {
				t.Errorf("%s %s: under the new CRD, %.1000s: %v", f.CRD, f.Message, text.ShowWhole(f.Witness), err)
			}
		}
	}
	return shown, unshown
}

// sentTo moves a finding's witness into a CRD's group, and into another version if one is given.
func sentTo(c *crd.CRD, f check.Finding, version string) check.Finding {
	move := func(object map[string]any) map[string]any {
		moved := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
		kind := moved.GroupVersionKind()
		kind.Group = c.Definition().Spec.Group
		if version != "" {
			kind.Version = version
		}
		moved.SetGroupVersionKind(kind)
		return moved.Object
	}
	claim := *f.Claim
	claim.Before = nil
	for _, state := range f.Claim.Before {
		claim.Before = append(claim.Before, move(state))
	}
	f.Witness, f.Claim = move(f.Witness), &claim
	return f
}
