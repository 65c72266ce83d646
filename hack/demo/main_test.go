package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/crdguard/crdguard/test/controlplane"
)

// Each step of the demo checks its own exit status. Many machines have a proxy, which must not be asked.
func TestTheDemoRunsBehindAProxy(t *testing.T) {
	// Installing these may need the machine's real proxy.
	for _, tool := range []string{"etcd", "kube-apiserver", "kubectl", "helm"} {
		if _, err := controlplane.Tool(tool); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := controlplane.Program("webhook"); err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the proxy was asked for %s", r.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "localhost")

	if err := run(t.Context()); err != nil {
		t.Fatal(err)
	}
}
