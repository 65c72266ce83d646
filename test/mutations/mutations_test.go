// Package mutations_test tries both mutations through the chart, on a real API server with its controllers.
package mutations_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

// TestMutations shares one release, so each step with other values comes after those with the defaults.
func TestMutations(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{Controllers: true})
	release := install.New(t, plane, "--set", "replicaCount=1")
	run := func(name string, test func(*session)) {
		t.Run(name, func(t *testing.T) { test(newSession(t, release)) })
	}

	t.Run("history", func(t *testing.T) {
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			for name, test := range map[string]func(*workload){
				"kubectl": testKubectl, "server-side": testServerSide, "declared": testDeclared, "helm": testHelm, "pause": testPause,
			} {
				if name == "pause" && kind != "Deployment" {
					continue
				}
				t.Run(kind+"/"+name, func(t *testing.T) {
					t.Parallel()
					test(&workload{session: newSession(t, release), kind: kind})
				})
			}
		}
	})
	run("references", testReferences)
	run("spared calls", testSparedCalls)
	run("preview", testPreviewKnowsDefaults)
	run("inheritance", testInheritance)
	run("switches", testSwitches)
}

// session is alice at work in a namespace of her own.
type session struct {
	*testing.T
	release   *install.Release
	alice     *controlplane.Client
	namespace string
}

func newSession(t *testing.T, release *install.Release) *session {
	t.Helper()
	alice, err := release.Plane.User("alice", "system:masters")
	if err != nil {
		t.Fatal(err)
	}
	s := &session{T: t, release: release, alice: alice, namespace: "test-" + strings.ToLower(rand.Text())}
	s.kubectl("create", "namespace", s.namespace)
	return s
}

// try runs kubectl with text on its standard input.
func (s *session) try(input string, args ...string) (controlplane.Output, error) {
	return s.alice.KubectlInput(s.Context(), input, append([]string{"--namespace", s.namespace}, args...)...)
}

func (s *session) must(output controlplane.Output, err error) controlplane.Output {
	s.Helper()
	if err != nil {
		s.Fatal(err, output.Stdout)
	}
	return output
}

func (s *session) kubectl(args ...string) controlplane.Output {
	s.Helper()
	return s.must(s.try("", args...))
}

// send runs a kubectl command that takes a manifest.
func (s *session) send(manifest string, args ...string) controlplane.Output {
	s.Helper()
	return s.must(s.try(manifest, append(args, "--filename=-")...))
}

func (s *session) helm(args ...string) controlplane.Output {
	s.Helper()
	return s.must(s.alice.Helm(s.Context(), append(args, "--namespace", s.namespace)...))
}

func (s *session) upgradeRelease(values ...string) {
	s.Helper()
	if err := s.release.Upgrade(s.Context(), "--set", "replicaCount=1,"+strings.Join(values, ",")); err != nil {
		s.Fatal(err)
	}
}

func (s *session) equal(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s is %q, want %q", what, got, want)
	}
}

func (s *session) warned(output controlplane.Output, want string) {
	s.Helper()
	if !strings.Contains(output.Stderr, want) {
		s.Errorf("no warning holds %q:\n%s", want, output.Stderr)
	}
}

// eventually fails with the last error if check does not pass in a time that only a hang would take.
func (s *session) eventually(check func() error) {
	s.Helper()
	var last error
	err := wait.PollUntilContextTimeout(s.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		s.Fatal(last)
	}
}
