package serviceproxy_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/internal/cli/serviceproxy"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/test/conversion"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestConvert(t *testing.T) {
	webhook := &conversion.Webhook{Namespace: "default", Name: "convert"}
	answer := func(code int, body string) http.HandlerFunc {
		return func(response http.ResponseWriter, _ *http.Request) {
			if strings.HasPrefix(body, "{") {
				response.Header().Set("Content-Type", "application/json")
			}
			response.WriteHeader(code)
			_, _ = response.Write([]byte(body))
		}
	}
	const status = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", `
	const proxyPath = "/api/v1/namespaces/default/services/https:convert:9443/proxy/convert"
	for name, row := range map[string]struct {
		handler      http.Handler
		clientConfig string
		// want is "converted", "unsupported" or "failed".
		want       string
		noRequests bool
	}{
		"faithful":      {handler: webhook, want: "converted"},
		"forbidden":     {handler: answer(403, status+`"reason": "Forbidden", "code": 403}`), want: "unsupported"},
		"no endpoints":  {handler: answer(503, status+`"reason": "ServiceUnavailable", "code": 503}`), want: "unsupported"},
		"no Service":    {handler: answer(404, status+`"reason": "NotFound", "code": 404}`), want: "failed"},
		"down":          {handler: answer(503, "down"), want: "failed"},
		"another UID":   {handler: answer(200, `{"response": {"uid": "other", "result": {"status": "Success"}}}`), want: "failed"},
		"redirect":      {handler: http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect), want: "failed"},
		"URL":           {clientConfig: `url: https://127.0.0.1:1/convert`, want: "unsupported", noRequests: true},
		"path with ..":  {clientConfig: `service: {namespace: default, name: convert, path: /../../../configmaps}`, want: "unsupported", noRequests: true},
		"name with a /": {clientConfig: `service: {namespace: default, name: a/../../configmaps}`, want: "failed", noRequests: true},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
				paths = append(paths, request.URL.Path)
				row.handler.ServeHTTP(response, request)
			}))
			converter, err := serviceproxy.New(&rest.Config{Host: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			manifest := webhook.Widgets("v2", "v1", "v2")
			if row.clientConfig != "" {
				if err := unstructured.SetNestedMap(manifest, fixture.Parse(t, row.clientConfig), "spec", "conversion", "webhook", "clientConfig"); err != nil {
					t.Fatal(err)
				}
			}
			object, err := converter.Convert(t.Context(), fixture.Widget("a", map[string]any{"size": int64(3)}), fixture.Schema(t, manifest).Storage())
			server.Close()

			got := "failed"
			switch {
			case errors.Is(err, errors.ErrUnsupported):
				got = "unsupported"
			case err == nil && jsonvalue.Equal(object["spec"], map[string]any{"replicas": int64(3)}):
				got = "converted"
			}
			if got != row.want {
				t.Errorf("got %s (%v, %v), want %s", got, object, err, row.want)
			}
			wantPaths := []string{proxyPath}
			if row.noRequests {
				wantPaths = nil
			}
			if !slices.Equal(paths, wantPaths) {
				t.Errorf("requested %v, want %v", paths, wantPaths)
			}
		})
	}
}
