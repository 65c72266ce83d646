package mutations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/test/controlplane"
)

const chart = "testdata/chart"

// workload is one Deployment, StatefulSet or DaemonSet, with the history that it should have.
type workload struct {
	*session
	kind   string
	causes []string
}

func (w *workload) name() string { return w.kind + "/shop" }

func (w *workload) values(values []string) string {
	return "--set=" + strings.Join(append(values, "kind="+w.kind), ",")
}

// manifest renders the workload of the test chart.
func (w *workload) manifest(values ...string) string {
	w.Helper()
	return w.helm("template", chart, "--show-only=templates/workload.yaml", w.values(values)).Stdout
}

// settled returns the workload once its controller has acted on the last write.
func (w *workload) settled() (object *unstructured.Unstructured) {
	w.Helper()
	resource := runtimeschema.GroupVersionResource{Group: "apps", Version: "v1", Resource: strings.ToLower(w.kind) + "s"}
	client := dynamic.NewForConfigOrDie(w.alice.Config).Resource(resource).Namespace(w.namespace)
	w.eventually(func() (err error) {
		if object, err = client.Get(w.Context(), "shop", metav1.GetOptions{}); err != nil {
			return err
		}
		if observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); observed != object.GetGeneration() {
			return fmt.Errorf("the controller is at generation %d of %d", observed, object.GetGeneration())
		}
		return nil
	})
	return object
}

var historyRow = regexp.MustCompile(`(?m)^\d+ +(.*)$`)

// gains checks that `kubectl rollout history` shows the earlier causes and then these, if any.
func (w *workload) gains(causes ...string) {
	w.Helper()
	w.causes = append(w.causes, causes...)
	w.settled()
	var got []string
	for _, row := range historyRow.FindAllStringSubmatch(w.kubectl("rollout", "history", w.name()).Stdout, -1) {
		got = append(got, row[1])
	}
	if !slices.Equal(got, w.causes) {
		w.Fatalf("the history is\n%s\n\nwant\n%s", strings.Join(got, "\n"), strings.Join(w.causes, "\n"))
	}
}

// writesNothing checks that a command leaves the stored object as it is. The
// controller may still be writing the status, so one clean try is proof enough.
func (w *workload) writesNothing(command func()) {
	w.Helper()
	generation := w.settled().GetGeneration()
	w.eventually(func() error {
		before := w.settled()
		command()
		after := w.settled()
		if after.GetGeneration() != generation {
			w.Fatal("the generation has changed")
		}
		if after.GetResourceVersion() != before.GetResourceVersion() {
			return fmt.Errorf("%s is written each time", w.name())
		}
		return nil
	})
	w.gains()
}

// staysClean checks that a manifest that has been applied is no diff and no write.
func (w *workload) staysClean(manifest string, flags ...string) {
	w.Helper()
	w.writesNothing(func() { w.send(manifest, append([]string{"apply"}, flags...)...) })
	w.eventually(func() error {
		output, err := w.try(manifest, append([]string{"diff", "--filename=-"}, flags...)...)
		if err != nil {
			return fmt.Errorf("%w%s", err, output.Stdout)
		}
		return nil
	})
}

// edit runs `kubectl edit` with an editor that runs a sed script.
func (w *workload) edit(script string) {
	w.Helper()
	editor := filepath.Join(w.TempDir(), "editor")
	if err := os.WriteFile(editor, []byte(`sed '`+script+`' "$1" >"$1.new" && mv "$1.new" "$1"`), 0o600); err != nil {
		w.Fatal(err)
	}
	cmd, err := w.alice.Command(w.Context(), "kubectl", "edit", w.name(), "--namespace", w.namespace)
	if err != nil {
		w.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "KUBE_EDITOR=sh "+editor)
	w.must(controlplane.Run(cmd))
}
