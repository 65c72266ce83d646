package conversion

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdguard/crdguard/test/controlplane"
)

// Proxy returns a handler that passes requests on to the API server as the client's user, and stands in for
// the webhook's Service proxy, since Endpoints cannot hold a loopback address. The API server still
// decides whether the user may use that proxy.
func (w *Webhook) Proxy(tb testing.TB, client *controlplane.Client) http.Handler {
	tb.Helper()
	target, err := url.Parse(client.Config.Host)
	if err != nil {
		tb.Fatal(err)
	}
	transport, err := rest.TransportFor(client.Config)
	if err != nil {
		tb.Fatal(err)
	}
	apiServer := httputil.NewSingleHostReverseProxy(target)
	apiServer.Transport = transport
	apiServer.ErrorHandler = func(response http.ResponseWriter, _ *http.Request, err error) {
		http.Error(response, err.Error(), http.StatusBadGateway)
	}

	routes := http.NewServeMux()
	routes.Handle("/", apiServer)
	serviceProxy := fmt.Sprintf("/api/v1/namespaces/%s/services/https:%s:%d/proxy%s", w.Namespace, w.Name, port, path)
	routes.HandleFunc(serviceProxy, func(response http.ResponseWriter, request *http.Request) {
		probe := request.Clone(request.Context())
		probe.Body, probe.ContentLength = http.NoBody, 0
		verdict := httptest.NewRecorder()
		apiServer.ServeHTTP(verdict, probe)
		if verdict.Code != http.StatusForbidden {
			w.ServeHTTP(response, request)
			return
		}
		response.Header().Set("Content-Type", verdict.Header().Get("Content-Type"))
		response.WriteHeader(verdict.Code)
		_, _ = verdict.Body.WriteTo(response) // A caller that has hung up needs no answer.
	})
	return routes
}

// Serve answers with a handler such as Proxy on loopback until the test ends. It returns a client that
// has the handler for its API server, and is good for Env, Kubectl, Helm and Config.
func Serve(tb testing.TB, handler http.Handler) *controlplane.Client {
	tb.Helper()
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)

	const name = "proxied"
	client := &controlplane.Client{Config: &rest.Config{Host: server.URL, QPS: -1}, Kubeconfig: filepath.Join(tb.TempDir(), "kubeconfig")}
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name}},
		CurrentContext: name,
	}, client.Kubeconfig)
	if err != nil {
		tb.Fatal(err)
	}
	return client
}
