package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

const (
	fixedPath    = "/validate-crds"
	secretPrefix = "/validate-crds/"
)

var tokenInText = regexp.MustCompile(`accept=\S+`)

func TestSecretPath(t *testing.T) {
	const group = "guessed.example.com"
	c := ownCluster(t, append(strict, "--set", "webhook.secretPathLifetime=20s")...)
	c.populated(t, group)
	trust := trusting(c.awaitKeyring(t, atRest))
	rightGuess, wrongGuess := c.guess(t, group, secretZone), c.guess(t, group, "another-zone")
	trusts := func(pod *install.Pod, path string) bool { return post(t, pod, trust, path, rightGuess).Allowed }

	t.Run("answers on other paths do not depend on stored values", func(t *testing.T) {
		// With the secret, a guess is told whether it is right.
		if path := c.validatingPath(t); !trusts(c.Pods()[0], path) || post(t, c.Pods()[0], trust, path, wrongGuess).Allowed {
			t.Fatal("the guesses do not tell the stored value apart")
		}
		paths := []string{"/", fixedPath, "/mutate-crds", secretPrefix, secretPrefix + strings.Repeat("0", 32), c.validatingPath(t) + "/"}
		answers := func() (all []*admissionv1.AdmissionResponse) {
			for _, path := range paths {
				all = append(all, post(t, c.Pods()[0], trust, path, rightGuess), post(t, c.Pods()[0], trust, path, wrongGuess))
			}
			return all
		}
		lists, before := c.metric(t, "crdguard_object_lists_total"), answers()
		crd := widgets(group, sizeAndZone)
		c.store(t, crd, strings.Replace(widget(group, "first"), secretZone, "another-zone", 1))
		defer c.store(t, crd, widget(group, "first"))
		// A token holds the time at which it lapses.
		anyToken := cmp.Transformer("token", func(text string) string { return tokenInText.ReplaceAllString(text, "") })
		if diff := cmp.Diff(before, answers(), anyToken); diff != "" {
			t.Errorf("the answers changed with the stored value:\n%s", diff)
		}
		if got := c.metric(t, "crdguard_object_lists_total"); got != lists {
			t.Errorf("objects were listed %v times for these callers", got-lists)
		}
	})

	t.Run("every replica trusts a new path at once, and the old one only for a while", func(t *testing.T) {
		var old string
		// A slow machine may miss an overlap, and then takes the next.
		eventually(t, func() error {
			old = c.validatingPath(t)
			current := c.awaitOtherPath(t, old)
			distrusts := func(pod *install.Pod) bool { return !trusts(pod, current) || !trusts(pod, old) }
			return unless(!slices.ContainsFunc(c.Pods(), distrusts), "a replica does not trust both paths during the overlap")
		})
		for _, pod := range c.Pods() {
			eventually(t, func() error { return unless(!trusts(pod, old), "the old path is still trusted") })
		}
	})

	t.Run("logs and metrics do not show it", func(t *testing.T) {
		secret := strings.TrimPrefix(c.validatingPath(t), secretPrefix)
		c.wantObjectsRead(t, group)
		shown := []string{c.kubectl(t, "get", "--raw", "/metrics"), c.kubectl(t, "get", "events", "-A", "-o", "json")}
		for _, pod := range c.Pods() {
			post(t, pod, trust, secretPrefix+secret, "{not json")
			metrics, err := pod.Get(t.Context(), "metrics", "/metrics")
			must(t, err)
			shown = append(shown, metrics, pod.Log())
		}
		if strings.Contains(strings.Join(shown, "\n"), secret) {
			t.Error("the secret is shown")
		}
	})

	t.Run("a path that is wiped is published again", func(t *testing.T) {
		c.kubectl(t, "patch", "validatingwebhookconfiguration", install.Name, "--type=json",
			"-p", `[{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}]`)
		c.awaitOtherPath(t, "")
	})

	t.Run("a path that an outage has shown is replaced", func(t *testing.T) {
		for _, pod := range c.Pods() {
			pod.Kill()
		}
		shown := c.validatingPath(t)
		eventually(t, func() error {
			a := c.apply(t.Context(), widgets(group, smallerSize), dryRun)
			return unless(a.err != nil && strings.Contains(a.err.Error(), shown), "want a failed call that quotes the path, got %s", a)
		})
		must(t, c.Scale(t.Context()))
		if c.validatingPath(t) == shown {
			t.Error("the replicas are ready, and the path is the same")
		}
		for _, pod := range c.Pods() {
			eventually(t, func() error { return unless(!trusts(pod, shown), "the path that was shown is still trusted") })
		}
		c.wantObjectsRead(t, group)
	})

	t.Run("a server run by hand", func(t *testing.T) {
		for flag, wantTrusted := range map[string]bool{"--trust-callers": true, "--trust-callers=false": false} {
			address := c.runByHand(t, flag)
			if got := postTo(t, address, trust, fixedPath, rightGuess).Allowed; got != wantTrusted {
				t.Errorf("%s: objects read: %t, want %t", flag, got, wantTrusted)
			}
		}
	})
}

// guess returns a review, true to the installed CRD and in an administrator's name, of an update that suits
// the stored objects only if their zone is the given one.
func (c *cluster) guess(t *testing.T, group, zone string) string {
	t.Helper()
	installed := c.kubectl(t, "get", "crd", "widgets."+group, "-o", "json")
	next := parse(installed)
	next.Object["spec"] = parse(widgets(group, fmt.Sprintf("size: {type: integer, maximum: 100}, zone: {type: string, enum: [%s]}", zone))).Object["spec"]
	old, err := yaml.YAMLToJSON([]byte(installed))
	must(t, err)
	return string(toJSON(t, admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Update, Name: next.GetName(),
			UserInfo: authenticationv1.UserInfo{Username: controlplane.Admin, Groups: []string{"system:masters"}},
			Object:   runtime.RawExtension{Raw: toJSON(t, next)}, OldObject: runtime.RawExtension{Raw: old},
		},
	}))
}

// runByHand starts a server that shares the release's certificate, and returns its address.
func (c *cluster) runByHand(t *testing.T, flags ...string) string {
	t.Helper()
	program, err := controlplane.Program("webhook")
	must(t, err)
	address, err := controlplane.FreeAddress()
	must(t, err)
	flags = append(flags, "--kubeconfig="+c.plane.Kubeconfig, "--namespace="+install.Name, "--listen="+address.String(),
		"--health-listen=0", "--metrics-listen=0", "--audit=false")
	server, err := controlplane.StartProcess(exec.CommandContext(t.Context(), program, flags...), filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(server.Kill)
	awaitHandshake(t, address.String(), c.awaitKeyring(t, atRest))
	return address.String()
}

func (c *cluster) validatingPath(tb testing.TB) string {
	tb.Helper()
	configuration, err := c.API.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(tb.Context(), install.Name, metav1.GetOptions{})
	must(tb, err)
	if path := configuration.Webhooks[0].ClientConfig.Service.Path; path != nil {
		return *path
	}
	return ""
}

func (c *cluster) awaitOtherPath(tb testing.TB, old string) (path string) {
	tb.Helper()
	eventually(tb, func() error {
		path = c.validatingPath(tb)
		return unless(path != old && strings.HasPrefix(path, secretPrefix), "no new secret path is published")
	})
	return path
}

// keepsSecretPath fails if change takes the path away, even for a moment.
func (c *cluster) keepsSecretPath(t *testing.T, change func()) {
	t.Helper()
	configurations := c.API.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	before, err := configurations.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	change()
	after, err := configurations.Get(t.Context(), install.Name, metav1.GetOptions{})
	must(t, err)
	history, err := configurations.Watch(t.Context(), metav1.ListOptions{ResourceVersion: before.Items[0].ResourceVersion})
	must(t, err)
	defer history.Stop()
	for version := &before.Items[0]; ; version = (<-history.ResultChan()).Object.(*registrationv1.ValidatingWebhookConfiguration) {
		if path := version.Webhooks[0].ClientConfig.Service.Path; path == nil || !strings.HasPrefix(*path, secretPrefix) {
			t.Fatalf("the secret path was lost in generation %d", version.Generation)
		}
		if version.ResourceVersion == after.ResourceVersion {
			return
		}
	}
}

// wantObjectsRead shows, on a populated group, that a breaking change is decided by what is stored.
func (c *cluster) wantObjectsRead(t *testing.T, group string) {
	t.Helper()
	must(t, c.AwaitCalls(t.Context()))
	must(t, c.apply(t.Context(), widgets(group, smallerSize), dryRun).err)
	wantDenied(t, c.apply(t.Context(), widgets(group, sizeOnly), dryRun), "default/first")
}
