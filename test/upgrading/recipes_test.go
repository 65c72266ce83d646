package upgrading

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/test/checkout"
)

// These are the recipes of docs/upgrading.md.

// chart writes a chart with the files, and with a ConfigMap that stands for the operator of that release.
func (s *site) chart(release int, files map[string]string) string {
	dir := s.TempDir()
	files["Chart.yaml"] = fmt.Sprintf("{apiVersion: v2, name: shop, version: %d.0.0}", release)
	files["values.yaml"] = "crdguardImage: crdguard"
	files["templates/operator.yaml"] = asStream(object{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": s.name}, "data": object{"release": fmt.Sprint(release)},
	})
	for name, content := range files {
		s.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func (s *site) templated(release int, crds ...object) string {
	return s.chart(release, map[string]string{"templates/crds.yaml": asStream(crds...)})
}

func (s *site) tryHelm(verb string, args ...string) (string, error) {
	output, err := s.plane.Helm(s.Context(), append([]string{verb, s.name, "--namespace", "default"}, args...)...)
	return output.Stdout, err
}

func (s *site) helm(verb string, args ...string) string {
	s.Helper()
	output, err := s.tryHelm(verb, args...)
	s.must(err)
	return output
}

func (s *site) applyChart(status int, chart string, flags ...string) printed {
	s.Helper()
	cmd := s.command(s.Context(), append([]string{"apply", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(s.helm("template", chart, "--include-crds"))
	return s.expect(status, cmd)
}

func (s *site) wantOperator(release string) {
	s.Helper()
	if got := s.kubectl("get", "configmap", s.name, "--ignore-not-found", "-o", "jsonpath={.data.release}"); got != release {
		s.Errorf("the operator's release is %q, want %q", got, release)
	}
}

func helmBeforeTheRelease(s *site) {
	s.helm("install", s.templated(1, s.plain("v1", "v1")))
	s.populate(2)
	before := s.values("v1")

	gadgets := ofKind(s.plain("v1", "v1"), "Gadget")
	second := s.templated(2, s.plain("v2", "v2"), gadgets)
	s.applyChart(0, second)
	s.helm("upgrade", second)
	s.wantVersions("v2 / v2")
	s.wantValues("v2", before)

	// Helm alone can make the next change, of both CRDs.
	extra := object{"type": "string"}
	s.helm("upgrade", s.templated(3, withField(s.plain("v2", "v2"), "extra", extra), withField(gadgets, "extra", extra)))
	s.wantOperator("3")
}

func halfDoneHelm(s *site) {
	first, second := s.templated(1, s.plain("v1", "v1")), s.templated(2, withoutNote(s.plain("v1", "v1"), 0))
	// This is the first CRD of the chart, and is there before the release.
	s.applyChart(0, first)
	s.helm("install", first, "--take-ownership")
	s.populate(2)
	failToUpgrade := func() {
		if _, err := s.tryHelm("upgrade", second); err == nil {
			s.Fatal("the upgrade is not denied")
		}
		s.wantOperator("2")
	}
	failToUpgrade()
	s.helm("rollback")
	s.wantOperator("1")

	failToUpgrade()
	s.applyChart(0, second, "--accept", s.applyChart(1, second).token(), "--backup", s.TempDir())
	s.helm("upgrade", second)

	before := s.values("v1")
	failToUninstall := func() {
		if _, err := s.tryHelm("uninstall"); err == nil {
			s.Fatal("the uninstall is not denied")
		}
		s.wantOperator("")
	}
	failToUninstall()
	s.eventually("the denial's Event", func() error {
		if !strings.Contains(s.kubectl("get", "events", "--field-selector", "reason=DeletionDenied"), s.crdName()) {
			return errors.New("there is none")
		}
		return nil
	})
	s.kubectl("delete", "secret", "--namespace", "default", "-l", "owner=helm,name="+s.name)
	s.helm("install", second)
	s.wantOperator("2")
	s.wantValues("v1", before)

	failToUninstall()
	s.kubectl("delete", s.crdName(), "--all", "--all-namespaces")
	s.helm("uninstall")
	s.kubectl("wait", "--for=delete", "crd/"+s.crdName(), "--timeout=2m")
}

func helmPreUpgradeJob(s *site) {
	page, err := os.ReadFile(filepath.Join(checkout.Root(), "docs", "upgrading.md"))
	s.must(err)
	_, hook, _ := strings.Cut(string(page), "```yaml\n")
	hook, _, _ = strings.Cut(hook, "```")

	s.helm("install", s.chart(1, map[string]string{"templates/crd-upgrade.yaml": hook, "crds/widgets.yaml": asStream(s.converted("v1", "v1"))}))
	s.populate(2)
	before := s.values("v1")

	second := s.chart(2, map[string]string{
		"templates/crd-upgrade.yaml": hook,
		"crds/widgets.yaml":          asStream(s.converted("v3", "v2", "v3")),
		"crds/gadgets.yaml":          asStream(ofKind(s.plain("v1", "v1"), "Gadget")),
	})
	upgraded := make(chan error, 1)
	go func() {
		_, err := s.tryHelm("upgrade", second)
		upgraded <- err
	}()
	if output := s.runJob(s.name + "-crd-upgrade"); strings.Contains(output.text, "was not tried") {
		s.Error("the Job may not try the conversion webhook")
	}
	s.must(<-upgraded)
	s.wantOperator("2")
	s.wantVersions("v2 v3 / v3")
	s.wantValues("v3", before)
	s.installed("gadgets." + s.group)
}

// runJob stands in for the kubelet and the Job controller.
func (s *site) runJob(name string) printed {
	api, err := kubernetes.NewForConfig(s.plane.Config)
	s.must(err)
	var job *batchv1.Job
	s.eventually("creating the Job", func() (err error) {
		job, err = api.BatchV1().Jobs("default").Get(s.Context(), name, metav1.GetOptions{})
		return err
	})
	pod := job.Spec.Template.Spec
	files, err := api.CoreV1().ConfigMaps("default").Get(s.Context(), pod.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	s.must(err)

	// A mounted ConfigMap's files are links into a hidden folder.
	mount := s.TempDir()
	s.must(os.Mkdir(filepath.Join(mount, "..first"), 0o700))
	s.must(os.Symlink("..first", filepath.Join(mount, "..data")))
	for file, content := range files.Data {
		s.must(os.WriteFile(filepath.Join(mount, "..first", file), []byte(content), 0o600))
		s.must(os.Symlink(filepath.Join("..data", file), filepath.Join(mount, file)))
	}
	account, err := s.plane.ServiceAccount(s.Context(), "default", pod.ServiceAccountName)
	s.must(err)
	s.runAs(account)
	container := pod.Containers[0]
	args := strings.Join(container.Command[1:], "\n")
	output := s.crdguard(0, strings.Split(strings.Replace(args, container.VolumeMounts[0].MountPath, mount, 1), "\n")...)

	status := fmt.Appendf(nil, `{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`, time.Now().UTC().Format(time.RFC3339))
	_, err = api.BatchV1().Jobs("default").Patch(s.Context(), name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
	s.must(err)
	return output
}

func gitDriven(s *site) {
	reconcile := func(manifest object) {
		s.Helper()
		s.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller", "-f", s.file(manifest))
	}
	reconcile(s.plain("v1", "v1"))
	s.populate(2)
	before := s.values("v1")

	s.crdguard(0, "diff", "--cluster", s.file(s.plain("v2", "v1", "v2")))
	reconcile(s.plain("v2", "v1", "v2"))
	s.crdguard(0, "migrate", s.crdName())
	reconcile(s.plain("v2", "v2"))
	s.wantValues("v2", before)

	// A vendor's release drops the version at once.
	s.crdguard(0, "apply", s.file(s.plain("v3", "v3")))
	reconcile(s.plain("v3", "v3"))
	s.wantValues("v3", before)

	lossy := withoutNote(s.plain("v3", "v3"), 0)
	token := s.crdguard(1, "diff", "--cluster", s.file(lossy)).token()
	at(lossy, "metadata")["annotations"] = object{engine.AcceptAnnotation: token}
	reconcile(lossy)
	reconcile(withoutNote(s.plain("v3", "v3"), 0))
	s.wantTidy()
}
