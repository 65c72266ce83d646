package upgrading

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/conversion"
)

type object = map[string]any

// site is one scenario's part of the cluster: an API group, a conversion webhook, and a way to the API
// server on which the scenario can step in.
type site struct {
	*testing.T
	plane   *controlplane.Plane
	api     dynamic.Interface
	name    string
	group   string
	webhook *conversion.Webhook
	// user is who crdguard runs as.
	user *controlplane.Client

	interceptor atomic.Pointer[interceptor]
}

// interceptor answers a request of crdguard's, or passes it on to next.
type interceptor func(response http.ResponseWriter, request *http.Request, next http.Handler)

func newSite(t *testing.T, plane *controlplane.Plane, name string) *site {
	t.Helper()
	s := &site{T: t, plane: plane, name: name, group: name + ".example.com", webhook: conversion.New(t, plane, "default", name)}
	var err error
	config := rest.CopyConfig(plane.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	s.api, err = dynamic.NewForConfig(config)
	s.must(err)
	s.runAs(plane.Client)
	return s
}

func (s *site) runAs(client *controlplane.Client) {
	proxy := s.webhook.Proxy(s.T, client)
	s.user = conversion.Serve(s.T, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if step := s.interceptor.Load(); step != nil && *step != nil {
			(*step)(response, request, proxy)
			return
		}
		proxy.ServeHTTP(response, request)
	}))
}

func (s *site) intercept(step interceptor) { s.interceptor.Store(&step) }

func isRealWrite(request *http.Request) bool {
	return (request.Method == http.MethodPatch || request.Method == http.MethodPut) && !request.URL.Query().Has("dryRun")
}

func isForCRD(request *http.Request) bool {
	return strings.Contains(request.URL.Path, "/customresourcedefinitions/")
}

func answerStatus(response http.ResponseWriter, code int, reason, message string) {
	response.Header().Set("Content-Type", "application/json")
	response.WriteHeader(code)
	_ = json.NewEncoder(response).Encode(object{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason, "message": message})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) eventually(what string, try func() error) {
	s.Helper()
	var last error
	err := wait.PollUntilContextTimeout(s.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		s.Fatalf("%s: %v", what, last)
	}
}

func asStream(manifests ...object) string {
	var stream strings.Builder
	for _, manifest := range manifests {
		stream.WriteString("---\n")
		_ = json.NewEncoder(&stream).Encode(manifest)
	}
	return stream.String()
}

func (s *site) file(manifests ...object) string {
	path := filepath.Join(s.TempDir(), "crds.yaml")
	s.must(os.WriteFile(path, []byte(asStream(manifests...)), 0o600))
	return path
}

func (s *site) kubectl(args ...string) string {
	s.Helper()
	output, err := s.plane.Kubectl(s.Context(), args...)
	s.must(err)
	return output.Stdout
}

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	s.Helper()
	program, err := controlplane.Program("crdguard")
	s.must(err)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir = s.user.Env(), s.TempDir()
	return cmd
}

// printed is what a command wrote to both its streams.
type printed struct {
	site *site
	text string
}

// crdguard runs the program, and fails unless it ends with the status.
func (s *site) crdguard(status int, args ...string) printed {
	s.Helper()
	return s.expect(status, s.command(s.Context(), args...))
}

func (s *site) expect(status int, cmd *exec.Cmd) printed {
	s.Helper()
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		s.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.Fatalf("%v: exit status %d, want %d:\n%s", cmd.Args[1:], got, status, output)
	}
	s.Logf("%v:\n%s", cmd.Args[1:], output)
	return printed{s, string(output)}
}

func (p printed) says(phrases ...string) printed {
	p.site.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.text, phrase) {
			p.site.Errorf("the output lacks %q", phrase)
		}
	}
	return p
}

var offeredToken = regexp.MustCompile(`(?:--accept |crdguard.io/accept=)(\w+)`)

func (p printed) token() string {
	p.site.Helper()
	match := offeredToken.FindStringSubmatch(p.text)
	if match == nil {
		p.site.Fatal("the output offers no token")
	}
	return match[1]
}
