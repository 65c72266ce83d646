package upgrading

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdguard/crdguard/pkg/engine"
)

func (s *site) wantAbsent(name string) {
	s.Helper()
	if _, err := s.crds().Get(s.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		s.Errorf("reading %s gives %v, want that it is not found", name, err)
	}
}

func installAndRepeat(s *site) {
	// This is past what client-side apply can hold in its annotation.
	large := withField(s.plain("v1", "v1"), "manual", object{"type": "string", "description": strings.Repeat("word ", 60_000)})
	configMap := object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": s.name, "namespace": "default"}}
	input := s.file(configMap, large)

	s.crdguard(0, "apply", "--dry-run", input).says("create     "+s.crdName(), "nothing was written")
	s.wantAbsent(s.crdName())

	cmd := s.command(s.Context(), "apply", "-")
	cmd.Stdin = strings.NewReader(asStream(configMap, large))
	s.expect(0, cmd).says("Applied")
	s.must(s.applyWidget("gitops", "v1", "first", object{"size": int64(1)}))
	if found := s.kubectl("get", "configmap", s.name, "--ignore-not-found"); found != "" {
		s.Errorf("the ConfigMap was applied too: %s", found)
	}

	wantNoWrite := s.unchanged(s.crdName())
	var result struct {
		Result string
		Plan   []struct{ CRD, Action string }
	}
	s.must(json.Unmarshal([]byte(s.crdguard(0, "apply", "-o", "json", input).text), &result))
	if got, want := fmt.Sprint(result), "{applied [{"+s.crdName()+" unchanged}]}"; got != want {
		s.Errorf("the second run reports %s, want %s", got, want)
	}
	wantNoWrite()

	// A change of a description alone is a change.
	specOf(large, 0)["manual"] = object{"type": "string", "description": "Short."}
	s.crdguard(0, "apply", s.file(large)).says("update     " + s.crdName())
	s.kubectl("apply", "--server-side", "-f", s.file(withField(s.plain("v1", "v1"), "a", object{"type": "string"})))
	s.kubectl("apply", "-f", s.file(withField(s.plain("v1", "v1"), "b", object{"type": "string"})))
}

func refusedSetChangesNothing(s *site) {
	gadgets := ofKind(s.plain("v1", "v1"), "Gadget")
	s.install(gadgets, s.plain("v1", "v1"))
	s.populate(2)
	wantNoWrite := s.unchanged(s.crdName(), "gadgets."+s.group)

	input := s.file(withField(gadgets, "extra", object{"type": "string"}), ofKind(gadgets, "Gizmo"), withoutNote(s.plain("v1", "v1"), 0))
	s.crdguard(1, "apply", input).says("upgrade-data-lost", "default/w0", "--accept", "Refused: nothing was written")
	s.crdguard(1, "apply", "--fail-on", "never", "--accept", "p0000000000000000", input)

	taken := ofKind(gadgets, "Gizmo")
	at(taken, "spec", "names")["shortNames"] = []any{"widget"}
	s.crdguard(1, "apply", s.file(gadgets, taken)).says("name-conflict")
	wantNoWrite()
	s.wantAbsent("gizmos." + s.group)
}

// deny makes the API server refuse the updates of a resource for which an expression holds, and returns how to end that.
func (s *site) deny(group, resource, expression string, probe func() error) (allow func()) {
	s.Helper()
	const admissionV1 = "admissionregistration.k8s.io/v1"
	rule := object{"apiGroups": []any{group}, "apiVersions": []any{"*"}, "operations": []any{"UPDATE"}, "resources": []any{resource}}
	policy := s.file(
		object{"apiVersion": admissionV1, "kind": "ValidatingAdmissionPolicy", "metadata": object{"name": s.name}, "spec": object{
			"matchConstraints": object{"resourceRules": []any{rule}},
			"validations":      []any{object{"expression": "!(" + expression + ")", "message": "frozen for the quarter", "reason": "Forbidden"}},
		}},
		object{"apiVersion": admissionV1, "kind": "ValidatingAdmissionPolicyBinding", "metadata": object{"name": s.name}, "spec": object{
			"policyName": s.name, "validationActions": []any{"Deny"},
		}},
	)
	s.kubectl("create", "-f", policy)
	s.eventually("enforcing the policy", func() error {
		if err := probe(); !apierrors.IsForbidden(err) {
			return fmt.Errorf("a write gives %w", err)
		}
		return nil
	})
	return func() {
		s.kubectl("delete", "-f", policy)
		s.eventually("ending the policy", probe)
	}
}

var asDryRun = metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}

func serverRefusalChangesNothing(s *site) {
	gadgets := ofKind(s.plain("v1", "v1"), "Gadget")
	s.install(gadgets, s.plain("v1", "v1"))
	s.deny("apiextensions.k8s.io", "customresourcedefinitions", fmt.Sprintf("object.metadata.name == %q", s.crdName()), func() error {
		_, err := s.crds().Patch(s.Context(), s.crdName(), types.MergePatchType, []byte("{}"), asDryRun)
		return err
	})
	wantNoWrite := s.unchanged(s.crdName(), "gadgets."+s.group)
	extra := object{"type": "string"}
	s.crdguard(1, "apply", s.file(withField(gadgets, "extra", extra), withField(s.plain("v1", "v1"), "extra", extra))).says("frozen for the quarter")
	wantNoWrite()
}

func brokenInputChangesNothing(s *site) {
	cmd := s.command(s.Context(), "apply", "--fail-on", "never", "-")
	cmd.Stdin = strings.NewReader(asStream(s.plain("v1", "v1")) + "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: [\n")
	s.expect(1, cmd).says("Refused")

	nameless, storageless := s.plain("v1", "v1"), s.plain("none", "v1")
	delete(at(nameless, "metadata"), "name")
	s.crdguard(1, "apply", s.file(nameless)).says("crd-refused")
	s.wantAbsent(s.crdName())
	s.install(s.plain("v1", "v1"))
	s.crdguard(1, "apply", s.file(storageless)).says("crd-refused")
	s.crdguard(2, "apply", s.file()).says("--allow-empty")
}

func droppedStoredVersion(s *site) {
	s.install(s.plain("v1", "v1"))
	s.populate(3)
	before, input := s.values("v1"), s.file(s.plain("v2", "v2"))

	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(0, "apply", "--dry-run", input).says("1. serve both v1 and v2", "2. store objects in v2", "3. migrate", "5. remove v1")
	wantNoWrite()

	s.crdguard(0, "apply", input).says("migrated 3 stored objects")
	s.wantVersions("v2 / v2")
	s.wantValues("v2", before)
	s.wantManagers("v2")
	s.wantTidy()

	// The manager still owns its fields: it changes one without a conflict, and the one that it leaves out goes.
	s.must(s.applyWidget("gitops", "v2", "w0", object{"size": int64(7)}))
	if got := s.values("v2")["w0"]["spec"]; !cmp.Equal(got, object{"size": int64(7)}) {
		s.Errorf("after an apply the spec is %v", got)
	}
	s.install(withField(s.plain("v2", "v2"), "extra", object{"type": "string"}))
}

func droppedVersionAndWebhook(s *site) {
	s.install(s.converted("v1", "v1", "v2"))
	s.populate(3)
	before := s.values("v1")
	s.crdguard(0, "apply", s.file(s.converted("v2", "v2")))
	s.wantVersions("v2 / v2")
	s.wantValues("v2", before)
	s.wantTidy()
	if got := at(s.installed(s.crdName()).Object, "spec", "conversion"); !cmp.Equal(got, object{"strategy": "None"}) {
		s.Errorf("the conversion is %v", got)
	}
	s.must(s.applyWidget("gitops", "v2", "w0", object{"replicas": int64(7)}))
}

func removedVersionInManagedFields(s *site) {
	s.install(s.plain("v2", "v1", "v2"))
	s.populate(2)
	before := s.values("v1")
	s.crdguard(0, "apply", s.file(s.plain("v2", "v2")))
	s.wantVersions("v2 / v2")
	s.wantValues("v2", before)
	s.wantManagers("v2")
	s.must(s.applyWidget("gitops", "v2", "w0", object{"size": int64(7)}))
}

// wantBackup checks that only its owner can read a backup, and that kubectl would create the even Widgets from it.
func (s *site) wantBackup(dir string, count int) {
	s.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	s.must(err)
	for _, path := range append(files, dir) {
		info, err := os.Stat(path)
		s.must(err)
		if info.Mode().Perm()&0o077 != 0 {
			s.Errorf("%s has the mode %v", path, info.Mode())
		}
	}

	// A second group with the old CRD takes the objects as a fresh cluster would.
	fresh := &site{T: s.T, plane: s.plane, api: s.api, group: "restored." + s.group, webhook: s.webhook}
	fresh.install(fresh.plain("v1", "v1"))
	fresh.list("v1")
	for _, path := range files {
		saved, err := os.ReadFile(path)
		s.must(err)
		s.must(os.WriteFile(path, []byte(strings.ReplaceAll(string(saved), s.group, fresh.group)), 0o600))
	}
	s.kubectl("create", "-f", dir)
	restored := fresh.values("v1")
	for i := 0; i < count; i += 2 {
		name := fmt.Sprint("w", i)
		if got := restored[name]["spec"]; !cmp.Equal(got, object{"size": int64(i), "note": "note of " + name}) {
			s.Errorf("%s is restored with %v", name, got)
		}
	}
	if len(restored) != (count+1)/2 {
		s.Errorf("the backup has %d objects, want only the %d that lose a value", len(restored), (count+1)/2)
	}
}

func acceptedLoss(s *site) {
	const count = 13 // More are affected than a finding names.
	s.install(s.plain("v1", "v1"))
	s.populate(count)
	input, backup := s.file(withoutNote(s.plain("v1", "v1"), 0)), filepath.Join(s.TempDir(), "backup")
	token := s.crdguard(1, "apply", input).token()

	wantNoWrite := s.unchanged(s.crdName())
	s.crdguard(2, "apply", "--accept", token, input).says("--backup")
	s.crdguard(2, "apply", "--accept", token, "--backup", filepath.Join(input, "below-a-file"), input).says("nothing was written")
	wantNoWrite()

	s.crdguard(0, "apply", "--accept", token, "--backup", backup, input).says("accepted")
	s.wantTidy()
	s.wantBackup(backup, count)
}

func tokenOfDiffIsAccepted(s *site) {
	s.install(s.plain("v1", "v1"))
	s.populate(3)
	input, backup := s.file(withoutNote(s.plain("v2", "v2"), 0)), filepath.Join(s.TempDir(), "backup")
	token := s.crdguard(1, "diff", s.file(s.plain("v1", "v1")), input).token()
	if own := s.crdguard(1, "apply", input).token(); own != token {
		s.Errorf("apply offers %s, and diff %s", own, token)
	}
	s.crdguard(0, "apply", "--accept", token, "--backup", backup, input)
	s.wantVersions("v2 / v2")
	s.wantTidy()
	s.wantBackup(backup, 3)
}

// verifiedWritePassesTheGuard stands in for the denial of a kind that is too large for the guard's deadline.
func verifiedWritePassesTheGuard(s *site) {
	s.install(s.plain("v1", "v1"))
	s.populate(1)
	narrowed := s.file(withField(s.plain("v1", "v1"), "size", object{"type": "integer", "maximum": int64(10)}))
	token := s.crdguard(1, "diff", s.file(s.plain("v1", "v1")), narrowed).says("upgrade-unverified").token()
	s.intercept(func(response http.ResponseWriter, request *http.Request, next http.Handler) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(strings.NewReader(string(body)))
		if strings.Contains(string(body), `"maximum"`) && !strings.Contains(string(body), engine.AcceptAnnotation+`":"`+token) {
			answerStatus(response, http.StatusForbidden, "Forbidden", "denied the request: [upgrade-unverified] the time ran out")
			return
		}
		next.ServeHTTP(response, request)
	})
	s.crdguard(0, "apply", narrowed)
	s.wantTidy()
}

func injectedValuesStay(s *site) {
	shipped := func() object {
		manifest := s.converted("v1", "v1", "v2")
		config := at(manifest, "spec", "conversion", "webhook", "clientConfig")
		delete(config, "caBundle")
		at(config, "service")["namespace"] = "system"
		delete(at(config, "service"), "path")
		return manifest
	}
	s.install(shipped())
	patch, err := json.Marshal(object{"spec": object{"conversion": s.webhook.Conversion()}})
	s.must(err)
	_, err = s.crds().Patch(s.Context(), s.crdName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "injector"})
	s.must(err)

	withPlaceholder := withField(shipped(), "a", object{"type": "string"})
	at(withPlaceholder, "spec", "conversion", "webhook", "clientConfig")["caBundle"] = "Cg=="
	for _, manifest := range []object{withPlaceholder, withField(shipped(), "b", object{"type": "string"})} {
		s.crdguard(0, "apply", s.file(manifest)).says("keep the cluster's spec.conversion.webhook.clientConfig.caBundle")
		if diff := cmp.Diff(s.webhook.Conversion(), at(s.installed(s.crdName()).Object, "spec", "conversion")); diff != "" {
			s.Errorf("the conversion changed (-injected +got):\n%s", diff)
		}
	}
}

func removedKeysGo(s *site) {
	withShortName := s.plain("v1", "v1")
	at(withShortName, "spec", "names")["shortNames"] = []any{"wdg"}
	at(withShortName, "metadata")["labels"] = object{"team": "a"}
	s.install(withShortName)
	s.crdguard(0, "apply", s.file(s.plain("v1", "v1")))
	installed := s.installed(s.crdName())
	if names := at(installed.Object, "spec", "names"); names["shortNames"] != nil || installed.GetLabels()["team"] != "a" {
		s.Errorf("the names are %v and the labels %v", names, installed.GetLabels())
	}
	s.wantTidy()
}
