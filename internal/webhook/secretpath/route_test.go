package secretpath

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdguard/crdguard/test/crdcluster"
)

type countingClient struct {
	client.Client
	reads atomic.Int64
}

func (c *countingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	c.reads.Add(1)
	return c.Client.Get(ctx, key, object, options...)
}

// The Keeper here has no watch, as if its watch lagged.
func TestRoute(t *testing.T) {
	api, path := &countingClient{Client: crdcluster.New(t).API}, newPath()
	crdcluster.Must(t, api.Create(t.Context(), &configuration{
		ObjectMeta: metav1.ObjectMeta{Name: "guard", Annotations: map[string]string{annotation: "crds.example.com"}},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "crds.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig: registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: "default", Name: "guard", Path: &path}},
		}},
	}))
	k := &Keeper{options: Options{Configuration: "guard"}, client: api, recent: newRecentPaths(time.Hour)}
	answerWith := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if got := r.URL.String() + r.RequestURI; got != Prefix+"?timeout=15s" {
				t.Errorf("a handler sees %q", got)
			}
			w.WriteHeader(status)
		}
	}
	route := k.Route(answerWith(http.StatusOK), answerWith(http.StatusForbidden))
	trusted := func(ctx context.Context, path string) bool {
		response := httptest.NewRecorder()
		route.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodPost, path+"?timeout=15s", http.NoBody))
		return response.Code == http.StatusOK
	}

	t.Run("another replica's path is trusted at once", func(t *testing.T) {
		if !trusted(t.Context(), path) {
			t.Error("it is not")
		}
	})

	t.Run("guesses share their reads of the configuration", func(t *testing.T) {
		start, before := time.Now(), api.reads.Load()
		var guessing sync.WaitGroup
		for range 200 {
			guessing.Go(func() {
				if trusted(t.Context(), newPath()) {
					t.Error("a guess is trusted")
				}
			})
		}
		guessing.Wait()
		if reads, most := api.reads.Load()-before, int64(time.Since(start)/rereadInterval)+1; reads > min(most, 100) {
			t.Errorf("200 guesses caused %d reads in %s", reads, time.Since(start))
		}
	})

	t.Run("only a trusted caller that hangs up counts as an outage", func(t *testing.T) {
		hungUp, hangUp := context.WithCancel(t.Context())
		hangUp()
		trusted(hungUp, newPath())
		if !k.schedule.outageEnd.IsZero() {
			t.Error("any caller can have the path replaced")
		}
		trusted(hungUp, path)
		if k.schedule.outageEnd.IsZero() {
			t.Error("a path that the API server may have quoted is kept")
		}
	})
}
