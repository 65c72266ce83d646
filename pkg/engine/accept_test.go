package engine_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

var acceptCommand = regexp.MustCompile(`kubectl annotate crd widgets\.example\.com crdguard\.io/accept=(\w+)( --overwrite)?$`)

func tokenOf(t *testing.T, findings []check.Finding) string {
	t.Helper()
	if len(findings) == 0 || !acceptCommand.MatchString(findings[0].Help) {
		t.Fatalf("no command in %+v", findings)
	}
	return acceptCommand.FindStringSubmatch(findings[0].Help)[1]
}

func TestATokenAcceptsItsOwnFindingsOnly(t *testing.T) {
	limited := func(maximum int, token string) *crd.CRD {
		c := fixture.Decode(t, fixture.Fragment(t, fmt.Sprintf("{a: {type: integer, maximum: %d}, b: {type: integer, maximum: %[1]d}}", maximum)))
		if token != "" {
			c.Definition().Annotations = map[string]string{engine.AcceptAnnotation: token}
		}
		return c
	}
	e := engine.New(engine.Options{})
	cluster := upgrade.Cluster{Objects: upgrade.Supplied([]map[string]any{fixture.Widget("w", map[string]any{"a": int64(50)})})}
	harm := tokenOf(t, e.Update(t.Context(), limited(10, ""), limited(99, ""), cluster))
	blind := tokenOf(t, e.Update(t.Context(), limited(10, ""), limited(99, ""), upgrade.Cluster{}))
	const denied, accepted = "error[upgrade-object-invalid] warning[upgrade-breaking]", "warning[upgrade-object-invalid] warning[upgrade-breaking]"
	for name, test := range map[string]struct {
		next, stored *crd.CRD
		cluster      upgrade.Cluster
		want         string
	}{
		"on the stored CRD":    {limited(10, ""), limited(99, harm), cluster, accepted},
		"on the incoming CRD":  {limited(10, "other, "+harm), limited(99, ""), cluster, accepted},
		"given when unread":    {limited(10, ""), limited(99, blind), cluster, accepted},
		"for another change":   {limited(9, ""), limited(99, harm), cluster, denied},
		"for further findings": {limited(10, ""), limited(99, harm), upgrade.Cluster{}, "error[upgrade-unverified] error[upgrade-unverified]"},
	} {
		if got := checksOf(e.Update(t.Context(), test.next, test.stored, test.cluster)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}

	deletion := tokenOf(t, e.Delete(t.Context(), limited(99, harm), cluster))
	recreated := limited(99, deletion)
	recreated.Definition().UID = "another"
	for c, want := range map[*crd.CRD]string{limited(99, deletion): "warning[crd-deleted]", recreated: "error[crd-deleted]"} {
		if got := checksOf(e.Delete(t.Context(), c, cluster)); got != want {
			t.Errorf("deleting the CRD with UID %q: got %s, want %s", c.Definition().UID, got, want)
		}
	}
}

// Users keep tokens in their manifests, so the same change must give the same token in every release.
func TestTokensStayTheSame(t *testing.T) {
	stored := fixture.Decode(t, fixture.Fragment(t, "{a: {type: integer}, b: {type: string}}"))
	next := fixture.Decode(t, fixture.Fragment(t, "{a: {type: integer, maximum: 3, x-kubernetes-validations: [{rule: self != 2}]}}"))
	if got, want := tokenOf(t, engine.New(engine.Options{}).Update(t.Context(), next, stored, upgrade.Cluster{})), "t5b512716b645"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
