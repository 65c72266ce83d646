package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdguard/crdguard/test/fixture"
)

// upgradeCase is a folder of test/cases that has an old CRD, as JSON in an API group of its own.
type upgradeCase struct {
	fixture.Case
	// history holds the CRDs before the update. The object is stored under the first.
	history               []string
	faulty, fixed, object string
}

func upgradeCases(t *testing.T) []upgradeCase {
	t.Helper()
	converter := startConverter(t)
	var cases []upgradeCase
	for _, c := range slices.Concat(fixture.Cases(t), fixture.Traps(t)) {
		if c.Manifest(t, "old") == nil || c.Manifest(t, "object") == nil || c.NoObjects {
			continue
		}
		moved := func(manifest map[string]any) string {
			strategy, _, _ := unstructured.NestedString(manifest, "spec", "conversion", "strategy")
			if strategy == "Webhook" && c.Name != "upgrade-conversion-webhook-absent" {
				must(t, unstructured.SetNestedField(manifest, converter, "spec", "conversion", "webhook", "clientConfig"))
			}
			return strings.ReplaceAll(string(toJSON(t, manifest)), "example.com", c.Name+".example.com")
		}
		u := upgradeCase{Case: c, faulty: moved(c.Manifest(t, "crd")), fixed: moved(c.Manifest(t, "fixed")), object: moved(c.Manifest(t, "object"))}
		for _, earlier := range c.History(t) {
			u.history = append(u.history, moved(earlier))
		}
		cases = append(cases, u)
	}
	return cases
}

func TestUpgradeCases(t *testing.T) {
	c := sharedCluster(t)
	cases := upgradeCases(t)
	// The API server holds back the first objects of a new CRD for two seconds, which the cases can share.
	for _, u := range cases {
		must(t, c.apply(t.Context(), u.history[0]).err)
	}
	for _, u := range cases {
		c.storeWithStatus(t, u.history[0], u.object)
		for _, later := range u.history[1:] {
			c.applyAnyway(t, later)
		}
	}
	for _, u := range cases {
		t.Run(u.Name, func(t *testing.T) {
			safe := c.apply(t.Context(), u.fixed, dryRun)
			must(t, safe.err)
			if !u.Trap {
				c.wantFaultFound(t, &u, safe.warnings)
			}
		})
	}
}

// place is the text by which an answer names the case's field. A version that goes away may show at either of two.
func (u *upgradeCase) place() *regexp.Regexp {
	if u.Field == "apiVersion" || u.Field == "metadata.managedFields" {
		return regexp.MustCompile(`apiVersion|managedFields`)
	}
	return regexp.MustCompile(regexp.QuoteMeta(u.Field))
}

// wantFaultFound does not count the warnings that the case's safe form gets too.
func (c *cluster) wantFaultFound(t *testing.T, u *upgradeCase, safeWarnings []string) {
	t.Helper()
	old := u.history[len(u.history)-1]
	write := func() answer { return c.apply(t.Context(), u.faulty) }
	if u.faulty == old {
		write = func() answer { return c.remove(t.Context(), parse(old).GetName()) }
	}
	a := write()
	a.warnings = slices.DeleteFunc(a.warnings, func(warning string) bool { return slices.Contains(safeWarnings, warning) })
	if !u.place().MatchString(a.String()) {
		t.Errorf("want a finding at %q, got %s", u.Field, a)
	}
	switch {
	case u.Rejected:
		if !apierrors.IsInvalid(a.err) || !a.warned("crdguard error[") {
			t.Errorf("want the API server's refusal with our explanation, got %s", a)
		}
	case u.Severity == "warning":
		wantWarned(t, a, "crdguard warning[")
	default:
		wantDenied(t, a, parse(u.object).GetName())
		c.accept(t, a)
		must(t, write().err)
	}
}

// applyAnyway installs a CRD as a cluster without the guard would have, and patches its status if it has one.
func (c *cluster) applyAnyway(t *testing.T, manifest string) {
	t.Helper()
	crd := parse(manifest)
	a := c.apply(t.Context(), manifest)
	if a.denied() {
		c.accept(t, a)
		a = c.apply(t.Context(), manifest)
		c.kubectl(t, "annotate", "crd", crd.GetName(), "crdguard.io/accept-")
	}
	must(t, a.err)
	if status := crd.Object["status"]; status != nil {
		patch := toJSON(t, map[string]any{"status": status})
		must(t, send(t.Context(), c.rest.Patch(types.MergePatchType).AbsPath(crdsPath, crd.GetName(), "status").Body(patch)).err)
	}
}

func (c *cluster) storeWithStatus(t *testing.T, crd, object string) {
	t.Helper()
	c.store(t, crd, object)
	if parse(object).Object["status"] == nil {
		return
	}
	// Without the subresource, the status has been stored with the rest.
	if a := c.applyAt(t.Context(), objectPath(crd, object)+"/status", object); !apierrors.IsNotFound(a.err) {
		must(t, a.err)
	}
}

// startConverter serves the conversion webhook that the cases describe, and returns its clientConfig.
// It keeps every field, but calls spec.host of v1 spec.address in v2.
func startConverter(t *testing.T) map[string]any {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			object := parse(string(raw.Raw))
			object.SetAPIVersion(review.Request.DesiredAPIVersion)
			from, to := "address", "host"
			if strings.HasSuffix(object.GetAPIVersion(), "/v2") {
				from, to = to, from
			}
			if spec, _ := object.Object["spec"].(map[string]any); spec[from] != nil {
				spec[to] = spec[from]
				delete(spec, from)
			}
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // A caller that has hung up needs no answer.
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return map[string]any{"url": server.URL, "caBundle": base64.StdEncoding.EncodeToString(authority)}
}
