package admission

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// forbiddenStore fails the test that lists it.
type forbiddenStore struct{ t *testing.T }

func (s forbiddenStore) Pages(context.Context, *crd.CRD, string, int) iter.Seq2[upgrade.Page, error] {
	s.t.Error("the stored objects were listed")
	return failedList(errBusy)
}

var deleting = reviewOf("DELETE", "null", widgets(roomy))

func TestAnUntrustedCallerReachesNothingInTheCluster(t *testing.T) {
	options, api := testOptions(engine.Enforce), &testAPI{}
	options.API, options.Cluster.Objects = api, forbiddenStore{t}
	guard := NewGuard(options)
	for _, review := range []string{updating(roomy, tighter), updating(roomy, tooTight), deleting} {
		want(t, ask(t.Context(), t, guard.Explainer(), asUser("admin", review)), 200, "")
		want(t, ask(t.Context(), t, guard.UntrustedEnforcer(), asUser("admin", review)), 403, "--trust-callers")
	}
	want(t, ask(t.Context(), t, guard.UntrustedEnforcer(), creating(badDefault)), 403, "default-invalid")
	if len(api.accessReviews)+len(api.events) > 0 {
		t.Errorf("the caller caused %+v and %+v", api.accessReviews, api.events)
	}
}

func TestATrustedAnswerIsNotGivenToTheNextCaller(t *testing.T) {
	guard, review := NewGuard(testOptions(engine.Enforce)), updating(roomy, tooTight)
	ask(t.Context(), t, guard.Explainer(), review)
	want(t, ask(t.Context(), t, guard.Enforcer(), review), 403, "stored-one")
	want(t, ask(t.Context(), t, guard.UntrustedEnforcer(), review), 403, "upgrade-unverified")
}

func TestUntrustedCallersLeaveRoomForTheAPIServer(t *testing.T) {
	guard := NewGuard(testOptions(engine.Enforce))
	occupy(guard.openRoom.Weighted)
	occupy(guard.mutationRoom.Weighted)
	want(t, ask(t.Context(), t, guard.Enforcer(), creating(badDefault)), 403, "default-invalid")
}

func TestAUserWhoMayNotListLearnsOfNoObject(t *testing.T) {
	for _, user := range []string{"installer", "unknown"} {
		options := testOptions(engine.Enforce)
		for _, review := range []string{updating(roomy, tooTight), deleting} {
			response := ask(t.Context(), t, NewGuard(options).Enforcer(), asUser(user, review))
			if response.Result.Code != http.StatusForbidden || strings.Contains(response.String(), "stored-one") {
				t.Errorf("%s got %+v", user, response)
			}
		}
		want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), asUser(user, updating(roomy, tighter))), 200, "warning[")

		options.Cluster.Objects = forbiddenStore{t}
		want(t, ask(t.Context(), t, NewGuard(options).Enforcer(), asDryRun(asUser(user, updating(roomy, tooTight)))), 200, "warning[")
	}
}

func TestTheAccessReviewIsForTheWholeUserAndTheStoredCRD(t *testing.T) {
	options, api := testOptions(engine.Enforce), &testAPI{}
	options.API = api
	review := reviewOf("UPDATE", strings.ReplaceAll(widgets(tooTight), "widgets", "mine"), widgets(roomy))
	review = strings.Replace(review, `"uid"`, `"userInfo": {"username": "ann", "uid": "7", "groups": ["ops"], "extra": {"scopes": ["a"]}}, "uid"`, 1)
	ask(t.Context(), t, NewGuard(options).Enforcer(), review)
	wanted := []authorizationv1.SubjectAccessReviewSpec{{
		User: "ann", UID: "7", Groups: []string{"ops"}, Extra: map[string]authorizationv1.ExtraValue{"scopes": {"a"}},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: "example.com", Version: "*", Resource: "widgets"},
	}}
	if diff := cmp.Diff(wanted, api.accessReviews); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyARealDenialGetsAnEvent(t *testing.T) {
	for name, test := range map[string]struct {
		mode         engine.Mode
		review, note string
	}{
		"create":    {engine.Enforce, creating(badDefault), "creation by ann: error[default-invalid] at v1 spec.*.n"},
		"update":    {engine.Enforce, updating(roomy, tooTight), "update by ann: error[upgrade-object-invalid] at v1 spec"},
		"deletion":  {engine.Enforce, deleting, "deletion by ann: error[crd-deleted]"},
		"dry run":   {engine.Enforce, asDryRun(deleting), ""},
		"warning":   {engine.Enforce, updating(roomy, tighter), ""},
		"warn mode": {engine.Warn, deleting, ""},
	} {
		options, api := testOptions(test.mode), &testAPI{}
		options.API = api
		ask(t.Context(), t, NewGuard(options).Enforcer(), asUser("ann", test.review))
		var all []string
		for _, event := range api.events {
			all = append(all, event.Note)
		}
		notes := strings.Join(all, "\n")
		if !strings.Contains(notes, test.note) || (notes == "") != (test.note == "") || strings.Contains(notes, "stored-one") || strings.Contains(notes, "accept=") {
			t.Errorf("%s: the Events say %q, want %q and no object or token", name, notes, test.note)
		}
	}
}
