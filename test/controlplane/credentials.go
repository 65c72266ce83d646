package controlplane

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Admin is the user name of a Plane's own Client.
const Admin = "admin"

const (
	certificateFile = "tls.crt"
	keyFile         = "tls.key"
	signingKeyFile  = "service-accounts.key"
	tokensFile      = "tokens.csv"
)

// writeCredentials makes the API server's keys and returns the administrator's client.
func (p *Plane) writeCredentials() (*Client, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(p.address.Addr().String(), nil, nil)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		certificateFile: certificate,
		keyFile:         key,
		signingKeyFile:  signingKey,
		tokensFile:      fmt.Appendf(nil, "%s,%s,%s,system:masters\n", token, Admin, Admin),
	} {
		if err := os.WriteFile(p.path(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return p.newClient(&clientcmdapi.AuthInfo{Token: token})
}

// User returns a client that RBAC and admission see as the named user. It has
// no rights but those of its groups; "system:masters" may do anything.
func (p *Plane) User(name string, groups ...string) (*Client, error) {
	return p.newClient(&clientcmdapi.AuthInfo{Token: p.Config.BearerToken, Impersonate: name, ImpersonateGroups: groups})
}

// ServiceAccount returns a client that holds a token of an existing ServiceAccount.
func (p *Plane) ServiceAccount(ctx context.Context, namespace, name string) (*Client, error) {
	answer, err := p.api.Post().
		AbsPath("/api/v1/namespaces", namespace, "serviceaccounts", name, "token").
		SetHeader("Content-Type", "application/json").
		Body([]byte(`{"spec": {"expirationSeconds": 86400}}`)).
		DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("requesting a token for the ServiceAccount %s/%s: %w", namespace, name, err)
	}
	var request struct {
		Status struct {
			Token string `json:"token"`
		} `json:"status"`
	}
	if err := json.Unmarshal(answer, &request); err != nil {
		return nil, err
	}
	return p.newClient(&clientcmdapi.AuthInfo{Token: request.Status.Token})
}
