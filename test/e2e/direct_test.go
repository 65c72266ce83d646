package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

// review returns what the API server would send. The objects are JSON, or nil.
func review(tb testing.TB, operation admissionv1.Operation, object, old []byte) []byte {
	tb.Helper()
	return toJSON(tb, admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: operation, Object: runtime.RawExtension{Raw: object}, OldObject: runtime.RawExtension{Raw: old},
			UserInfo: authenticationv1.UserInfo{Username: controlplane.Admin, Groups: []string{"system:masters"}},
		},
	})
}

// post goes to a pod's port directly, as any pod in the cluster could.
func post(tb testing.TB, pod *install.Pod, trust *tls.Config, path, body string) *admissionv1.AdmissionResponse {
	tb.Helper()
	return postTo(tb, pod.Address("webhook").String(), trust, path, body)
}

func postTo(tb testing.TB, address string, trust *tls.Config, path, body string) *admissionv1.AdmissionResponse {
	tb.Helper()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodPost, "https://"+address+path, strings.NewReader(body))
	must(tb, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	must(tb, err)
	defer response.Body.Close()
	var answered admissionv1.AdmissionReview
	must(tb, json.NewDecoder(response.Body).Decode(&answered))
	return answered.Response
}

func TestAMalformedReviewLeavesTheServerRunning(t *testing.T) {
	c := sharedCluster(t)
	for _, path := range []string{"/validate-crds", "/mutate-crds", "/mutate-namespace", "/mutate-change-cause"} {
		if response := post(t, c.Pods()[0], trusting(c.awaitKeyring(t, atRest)), path, "{not json"); response.Result.Code != http.StatusBadRequest || response.Result.Message == "" {
			t.Errorf("%s: want 400 with a reason, got %+v", path, response.Result)
		}
	}
	if _, err := c.Pods()[0].Get(t.Context(), "health", "/healthz"); err != nil || len(c.Pods()) != 2 {
		t.Errorf("%d pods run, and the first one's health is %v", len(c.Pods()), err)
	}
}

func TestAMadeUpReviewLearnsNothingOfObjects(t *testing.T) {
	const group = "private.example.com"
	c := sharedCluster(t)
	c.populated(t, group)
	claimed := parse(widgets(group, sizeAndZone))
	claimed.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Established", "status": "True"}}}

	response := post(t, c.Pods()[0], trusting(c.awaitKeyring(t, atRest)), c.validatingPath(t), string(review(t, admissionv1.Delete, nil, toJSON(t, claimed))))
	if message := response.Result.Message; response.Allowed || strings.Contains(message, "default/first") || !strings.Contains(message, "not the one that is installed") {
		t.Errorf("want a denial that names no object, got %q", message)
	}
}

// Callers that announce large reviews and send nothing take up all the room, until they are cut off.
func TestAClientRetriesPastAFullReplica(t *testing.T) {
	c := ownCluster(t, "--set", "webhook.failurePolicy=Fail,webhook.timeoutSeconds=5,replicaCount=1")
	dialer := tls.Dialer{Config: trusting(c.awaitKeyring(t, atRest))}
	eventually(t, func() error {
		for range 2 {
			connection, err := dialer.DialContext(t.Context(), "tcp", c.Pods()[0].Address("webhook").String())
			must(t, err)
			t.Cleanup(func() { connection.Close() })
			// The server says to continue once it has let the review in.
			fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", c.validatingPath(t), 4<<20)
			_, err = connection.Read(make([]byte, 1))
			must(t, err)
		}
		_, err := c.plane.KubectlInput(t.Context(), widgets("patient.example.com", sizeOnly), "create", "--dry-run=server", "-f", "-")
		must(t, err)
		return unless(c.metric(t, "crdguard_evaluations_total", `decision="busy"`) > 0, "kubectl was never asked to retry")
	})
}
