package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

// Updates of sizeAndZone that harm a widget() object.
const (
	// quotesFlux has a rule that the denial quotes, with both phrases that Flux matches.
	quotesFlux = `size: {type: integer, maximum: 100}, zone: {type: string, x-kubernetes-validations: [{rule: "self == 'is immutable field'"}]}`
	// refusedDefault is refused by the API server itself, with a 422.
	refusedDefault = `size: {type: integer, default: ten}`
)

// The subtests share a cluster, and the last ones change its policy.
func TestWhatClientsDoAfterADenial(t *testing.T) {
	log.SetLogger(logr.Discard())
	c, err := connect(controlplane.New(t, controlplane.Options{Controllers: true}))
	must(t, err)
	flags := []string{"--set", "webhook.failurePolicy=Fail,replicaCount=1"}
	c.Release = install.New(t, c.plane, flags...)

	t.Run("force after the API server's own refusal", c.testForceAfterARefusal)
	t.Run("Helm", c.testHelmAfterADenial)
	t.Run("the garbage collector", c.testGarbageCollector)
	t.Run("objects that are being deleted", c.testTerminatingObjects)
	t.Run("the printed exemption as chart values", func(t *testing.T) {
		bad := widgets("exempt.example.com", badDefault)
		denial := c.apply(t.Context(), bad)
		wantDenied(t, denial)
		exemption := regexp.MustCompile(`(?m)^exemptions:\n(- .*\n)+`).FindString(denial.err.Error())
		values := filepath.Join(t.TempDir(), "values.yaml")
		must(t, os.WriteFile(values, []byte("config:\n  "+strings.ReplaceAll(exemption, "\n", "\n  ")), 0o600))
		must(t, c.Upgrade(t.Context(), append(flags, "--values", values)...))
		wantClean(t, c.apply(t.Context(), bad))
	})
	t.Run("force, with deletions allowed", func(t *testing.T) {
		must(t, c.Upgrade(t.Context(), append(flags, "--set", "config.checks.crd-deleted=warning")...))
		c.testForce(t)
	})
}

// forcers apply a CRD as the clients do that delete what they cannot update.
func (c *cluster) forcers(t *testing.T) map[string]func(manifest string) error {
	t.Helper()
	api, err := client.New(c.plane.Config, client.Options{})
	must(t, err)
	flux, options := ssa.NewResourceManager(api, nil, ssa.Owner{Field: "flux", Group: "flux.example.com"}), ssa.DefaultApplyOptions()
	options.Force = true
	return map[string]func(string) error{
		"kubectl": func(manifest string) error {
			_, err := c.plane.KubectlInput(t.Context(), manifest, "apply", "--force", "-f", "-")
			return err
		},
		"Flux's Apply": func(manifest string) error {
			_, err := flux.Apply(t.Context(), parse(manifest), options)
			return err
		},
		"Flux's ApplyAll": func(manifest string) error {
			_, err := flux.ApplyAll(t.Context(), []*unstructured.Unstructured{parse(manifest)}, options)
			return err
		},
	}
}

func (c *cluster) wantObjectKept(t *testing.T, group string) {
	t.Helper()
	if got := c.kubectl(t, "get", "widgets."+group, "first", "-o", "jsonpath={.spec.zone}"); got != secretZone {
		t.Fatalf("the object's zone is %q", got)
	}
}

func wantErrorWith(t *testing.T, who string, err error, texts ...string) {
	t.Helper()
	if err == nil || !containsAll(err.Error(), texts...) {
		t.Fatalf("%s: want an error with %q, got %v", who, texts, err)
	}
}

func (c *cluster) testForce(t *testing.T) {
	const group = "forced.example.com"
	c.populated(t, group)
	for who, force := range c.forcers(t) {
		for properties, says := range map[string]string{
			sizeOnly:                        "error[upgrade-data-lost]",
			sizeAndZone + ", " + badDefault: "error[default-invalid]",
			quotesFlux:                      "is-immutable-field",
		} {
			wantErrorWith(t, who, force(widgets(group, properties)), "(Forbidden)", says)
			c.wantObjectKept(t, group)
		}
	}
	// The same clients do delete after a 422, so that nothing but the answers kept the object above.
	_ = c.forcers(t)["Flux's Apply"](widgets(group, refusedDefault))
	eventually(t, func() error {
		_, err := c.plane.Kubectl(t.Context(), "get", "crd", "widgets."+group)
		return unless(err != nil, "the CRD is still there")
	})
}

func (c *cluster) testForceAfterARefusal(t *testing.T) {
	const group = "refused.example.com"
	c.populated(t, group)
	for who, force := range c.forcers(t) {
		wantErrorWith(t, who, force(widgets(group, refusedDefault)), "denied the request: if you did not ask to delete this CRD, do not accept")
		c.wantObjectKept(t, group)
	}
}

// awaitEvent returns what kubectl shows of a CRD's Events, once that has all the texts.
func (c *cluster) awaitEvent(t *testing.T, group string, texts ...string) (events string) {
	t.Helper()
	eventually(t, func() error {
		events = c.kubectl(t, "events", "--for", "crd/widgets."+group)
		return unless(containsAll(events, texts...), "want Events with %q, got %q", texts, events)
	})
	return events
}

func (c *cluster) testHelmAfterADenial(t *testing.T) {
	const group = "helm.example.com"
	ctx, crd := t.Context(), widgets(group, sizeAndZone)
	_, err := c.plane.Helm(ctx, "install", "widgets", chartWith(t, "templates", crd))
	must(t, err)
	c.store(t, crd, widget(group, "first"))

	wantDenied(t, c.remove(ctx, "widgets."+group, dryRun))
	wantDenied(t, c.apply(ctx, widgets(group, sizeOnly), dryRun))
	if events := c.kubectl(t, "events", "--for", "crd/widgets."+group); strings.Contains(events, "Denied") {
		t.Errorf("a dry run left an Event: %s", events)
	}

	for _, apply := range []string{"--server-side=true", "--server-side=false"} {
		output, err := c.plane.Helm(ctx, "upgrade", "widgets", chartWith(t, "templates", widgets(group, sizeOnly)), apply)
		wantErrorWith(t, "helm upgrade", err, "error[upgrade-data-lost]", "default/first")
		if !regexp.MustCompile(`(?m)^  ` + acceptCommand.String() + `$`).MatchString(output.Stderr) {
			t.Errorf("%s: the command is not on a line of its own: %s", apply, output.Stderr)
		}
	}
	if _, err := c.plane.Helm(ctx, "uninstall", "widgets"); err == nil {
		t.Error("the release was uninstalled")
	}
	c.wantObjectKept(t, group)

	events := c.awaitEvent(t, group, "ChangeDenied", "spec.zone", "DeletionDenied", "error[crd-deleted]", controlplane.Admin)
	if strings.Contains(events, "first") || strings.Contains(events, "accept=") {
		t.Errorf("the Events name an object or hold a token: %s", events)
	}
}

func (c *cluster) testGarbageCollector(t *testing.T) {
	const group = "owned.example.com"
	c.populated(t, group)
	uid := c.kubectl(t, "create", "clusterrole", "owner", "--verb=get", "--resource=pods", "-o", "jsonpath={.metadata.uid}")
	c.kubectl(t, "patch", "crd", "widgets."+group, "--type=merge", "-p", fmt.Sprintf(
		`{"metadata": {"ownerReferences": [{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": "owner", "uid": %q}]}}`, uid))
	c.kubectl(t, "delete", "clusterrole", "owner")
	c.awaitEvent(t, group, "DeletionDenied")
	c.wantObjectKept(t, group)
}

func (c *cluster) testTerminatingObjects(t *testing.T) {
	const group = "terminating.example.com"
	c.populated(t, group)
	c.kubectl(t, "patch", "widgets."+group, "first", "--type=merge", "-p", `{"metadata": {"finalizers": ["example.com/keep"]}}`)
	c.kubectl(t, "delete", "widgets."+group, "first", "--wait=false")
	must(t, c.remove(t.Context(), "widgets."+group).err)
}

func TestClientSideKubectlEndsWithTheWayForward(t *testing.T) {
	const group = "clientside.example.com"
	c := sharedCluster(t)
	_, err := c.plane.KubectlInput(t.Context(), widgets(group, sizeAndZone), "apply", "-f", "-")
	must(t, err)
	c.store(t, widgets(group, sizeAndZone), widget(group, "first"))

	update := widgets(group, "")
	output, err := c.plane.KubectlInput(t.Context(), update, "apply", "-f", "-")
	t.Log(output.Stderr)
	wantErrorWith(t, "kubectl", err, "spec.size", "spec.zone")
	lines := strings.Split(strings.TrimSpace(output.Stderr), "\n")
	if strings.Count(output.Stderr, "kubectl annotate") != 1 {
		t.Error("want the command once")
	}
	c.kubectl(t, strings.Fields(lines[len(lines)-2])[1:]...)
	_, err = c.plane.KubectlInput(t.Context(), update, "apply", "-f", "-")
	must(t, err)
}

func TestAUserWhoMayNotListTheObjects(t *testing.T) {
	const group = "hidden.example.com"
	c, ctx := sharedCluster(t), t.Context()
	c.populated(t, group)
	for i := range 136 {
		c.store(t, widgets(group, sizeAndZone), widget(group, fmt.Sprintf("private-%d", i)))
	}
	c.kubectl(t, "create", "clusterrole", "installer", "--verb=get,patch,delete", "--resource=customresourcedefinitions")
	c.kubectl(t, "create", "clusterrolebinding", "installer", "--clusterrole=installer", "--user=installer")
	c.kubectl(t, "create", "clusterrole", "widget-lister", "--verb=list", "--resource=widgets."+group)
	c.kubectl(t, "create", "rolebinding", "one-namespace", "--clusterrole=widget-lister", "--user=installer")
	asInstaller := func(request *rest.Request) *rest.Request { return request.SetHeader("Impersonate-User", "installer") }
	guess := func(zone string) string {
		return widgets(group, fmt.Sprintf("%s, zone: {type: string, enum: [%s]}", sizeOnly, zone))
	}
	eventually(t, func() error { return c.apply(ctx, widgets(group, sizeAndZone), asInstaller, dryRun).err })

	lists := c.metric(t, "crdguard_object_lists_total")
	right, wrong := c.apply(ctx, guess(secretZone), asInstaller, dryRun), c.apply(ctx, guess("elsewhere"), asInstaller, dryRun)
	wantWarned(t, wrong, "may not list")
	if strings.ReplaceAll(right.String(), secretZone, "elsewhere") != wrong.String() || c.metric(t, "crdguard_object_lists_total") != lists {
		t.Errorf("dry runs read the objects:\n%s\n%s", right, wrong)
	}

	for _, denial := range []answer{c.apply(ctx, guess("elsewhere"), asInstaller), c.remove(ctx, "widgets."+group, asInstaller)} {
		wantDenied(t, denial)
		if shown := acceptCommand.ReplaceAllString(denial.String(), ""); regexp.MustCompile(`default/|private-|137`).MatchString(shown) {
			t.Errorf("the denial names or counts objects: %s", denial)
		}
	}
	must(t, c.apply(ctx, guess(secretZone), asInstaller).err)

	c.kubectl(t, "create", "clusterrolebinding", "all-namespaces", "--clusterrole=widget-lister", "--user=installer")
	eventually(t, func() error {
		a := c.apply(ctx, guess("elsewhere"), asInstaller, dryRun)
		return unless(a.denied() && containsAll(a.err.Error(), "default/first", "137"), "want names and counts, got %s", a)
	})
}
