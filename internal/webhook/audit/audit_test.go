package audit

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdguard/crdguard/internal/cluster"
	"github.com/crdguard/crdguard/internal/webhook/crdindex"
	"github.com/crdguard/crdguard/internal/webhook/message"
	"github.com/crdguard/crdguard/internal/webhook/reload"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/crdcluster"
)

// badDefault is accepted by Kubernetes, which does not look at defaults under additionalProperties.
const badDefault = `{type: object, properties: {spec: {type: object,
  additionalProperties: {type: object, properties: {workers: {type: integer, minimum: 1, default: 0}}}}}}`

// idleAdmission has room for any CRD but those of the group huge.example.com.
type idleAdmission struct{}

func (idleAdmission) Idle() bool { return true }

func (idleAdmission) Reserve(_ context.Context, manifest []byte) (func(), error) {
	if strings.Contains(string(manifest), "huge.example.com") {
		return nil, errors.New("it would take too much memory")
	}
	return func() {}, nil
}

func TestBackgroundAudit(t *testing.T) {
	c := crdcluster.New(t)
	install := func(group string) *apiextensionsv1.CustomResourceDefinition {
		definition := crdcluster.Definition(group, "widgets", "Widget")
		crdcluster.Must(t, yaml.Unmarshal([]byte(badDefault), definition.Spec.Versions[0].Schema.OpenAPIV3Schema))
		return c.Install(t, definition)
	}
	faulty, huge := install("faulty.example.com"), install("huge.example.com")
	sound := c.Install(t, crdcluster.Definition("sound.example.com", "widgets", "Widget"))

	policyFile := filepath.Join(t.TempDir(), "policy.yaml")
	crdcluster.Must(t, os.WriteFile(policyFile, nil, 0o600))
	policy, err := reload.Load(t.Context(), policyFile, func(context.Context) (crd.Release, error) { return crd.NewestRelease, nil })
	crdcluster.Must(t, err)
	index, err := crdindex.NewIndex(c.Config)
	crdcluster.Must(t, err)
	crdcluster.Background(t, policy.Start)
	crdcluster.Background(t, index.Start)
	auditor := &Auditor{Index: index, Policy: policy, Admission: idleAdmission{}, Limits: Limits{Time: time.Hour, Heap: math.MaxInt64}, Config: c.Config, Identity: "test"}

	// events returns the reason and note of each Event on a CRD.
	events := func(name string) (texts []string) {
		var all eventsv1.EventList
		crdcluster.Must(t, c.API.List(t.Context(), &all))
		for _, event := range all.Items {
			if event.Regarding.Name == name {
				texts = append(texts, event.Reason+": "+event.Note)
			}
		}
		return texts
	}
	awaitEvent := func(t *testing.T, name, part string) {
		t.Helper()
		crdcluster.Eventually(t, func() (bool, any) {
			return slices.ContainsFunc(events(name), func(text string) bool { return strings.Contains(text, part) }), events(name)
		})
	}

	endTerm := crdcluster.Background(t, auditor.Run)
	t.Run("a fault reaches the metrics and an Event", func(t *testing.T) {
		awaitStates(t, 2, 1)
		awaitChecks(t, faulty.Name, "default-invalid")
		awaitEvent(t, faulty.Name, "CRDHasErrors")
		if got := events(sound.Name); got != nil {
			t.Errorf("a sound CRD has the Events %q", got)
		}
	})

	t.Run("a CRD that is too costly is named and left out", func(t *testing.T) {
		awaitEvent(t, huge.Name, "CRDNotAudited")
		awaitChecks(t, huge.Name)
	})

	t.Run("a change of the annotations or the status alone is audited", func(t *testing.T) {
		moved := crdcluster.Definition("moved.example.com", "widgets", "Widget")
		moved.Spec.Versions = append(moved.Spec.Versions, moved.Spec.Versions[0])
		moved.Spec.Versions[1].Name, moved.Spec.Versions[1].Storage = "v1beta1", false
		c.Install(t, moved)
		awaitStates(t, 3, 1)
		patch := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

		crdcluster.Must(t, c.API.Status().Patch(t.Context(), moved, patch(`{"status": {"storedVersions": ["v1beta1", "v1"]}}`)))
		awaitChecks(t, moved.Name, "stored-migration-unfinished")
		awaitEvent(t, moved.Name, "crdguard migrate")

		crdcluster.Must(t, c.API.Patch(t.Context(), moved, patch(`{"metadata": {"annotations": {"crdguard.io/accept": "p0123456789abcdef"}}}`)))
		awaitChecks(t, moved.Name, "crd-token-left", "stored-migration-unfinished")
		awaitEvent(t, moved.Name, "crd-token-left")

		crdcluster.Must(t, c.API.Delete(t.Context(), moved))
		awaitChecks(t, moved.Name)
	})

	t.Run("a denied deletion is reported while its Event lasts", func(t *testing.T) {
		denial := (&message.Event{
			CRD: sound.Name, UID: sound.UID, Controller: "crdguard.io/admission", Instance: "test", Action: "DELETE", Reason: cluster.DeletionDeniedReason,
		}).Object()
		crdcluster.Must(t, c.API.Create(t.Context(), denial))
		awaitChecks(t, sound.Name, "crd-deletion-waiting")
		awaitEvent(t, sound.Name, "crd-deletion-waiting")
		crdcluster.Must(t, c.API.Delete(t.Context(), denial))
		awaitChecks(t, sound.Name)
	})

	t.Run("a leader takes its metrics along, and the next repeats no Event", func(t *testing.T) {
		endTerm()
		if left := len(gather(t, findingsGauge)) + len(gather(t, crdsGauge)); left != 0 {
			t.Errorf("%d series are left", left)
		}
		crdcluster.Background(t, auditor.Run)
		awaitStates(t, 2, 1)
		if got := events(faulty.Name); len(got) != 1 {
			t.Errorf("got the Events %q", got)
		}
	})

	t.Run("an audit past a limit is skipped, not passed", func(t *testing.T) {
		manifest, err := index.Manifest(t.Context(), faulty.Name)
		crdcluster.Must(t, err)
		hurried := *auditor
		hurried.Limits.Time = 0
		o, err := hurried.review(t.Context(), manifest, upgrade.Cluster{})
		if err != nil || o.skipped == nil || !strings.Contains(o.skipped.Error(), "takes more than") {
			t.Errorf("got %+v, %v", o, err)
		}
	})

	t.Run("it follows the policy and deletions", func(t *testing.T) {
		crdcluster.Background(t, auditor.Run)
		awaitChecks(t, faulty.Name, "default-invalid")
		crdcluster.Must(t, os.WriteFile(policyFile, []byte(`checks: {default-invalid: "off"}`), 0o600))
		awaitChecks(t, faulty.Name)
		crdcluster.Must(t, c.API.Delete(t.Context(), huge))
		awaitStates(t, 2, 0)
	})
}

func TestAFullHeapEndsAnAudit(t *testing.T) {
	runtime.GC()
	ctx, cancel := Limits{Time: time.Minute, Heap: liveHeap() + 16<<20}.apply(t.Context())
	defer cancel()
	held := make([]byte, 64<<20)
	runtime.GC()
	<-ctx.Done()
	runtime.KeepAlive(held)
	if cause := context.Cause(ctx); !strings.Contains(cause.Error(), "MiB") {
		t.Errorf("the audit ended because %v", cause)
	}
}

// gather returns a gauge's values by their labels, which are joined by spaces in the order of their names.
func gather(t *testing.T, gauge prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauge)
	families, err := registry.Gather()
	crdcluster.Must(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			values[strings.Join(labels, " ")] = series.GetGauge().GetValue()
		}
	}
	return values
}

func awaitStates(t *testing.T, audited, skipped float64) {
	t.Helper()
	crdcluster.Eventually(t, func() (bool, any) {
		got := gather(t, crdsGauge)
		return maps.Equal(got, map[string]float64{"audited": audited, "skipped": skipped, "pending": 0}), got
	})
}

// awaitChecks waits until the metrics have findings of exactly these checks for a CRD.
func awaitChecks(t *testing.T, name string, want ...string) {
	t.Helper()
	crdcluster.Eventually(t, func() (bool, any) {
		var got []string
		for labels := range gather(t, findingsGauge) {
			if check, _, found := strings.Cut(labels, " "+name+" "); found {
				got = append(got, check)
			}
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), want), got
	})
}
