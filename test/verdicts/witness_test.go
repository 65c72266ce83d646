package verdicts_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/test/fixture"
)

func TestWitnessesOfTheCasesAndOfGeneratedCRDs(t *testing.T) {
	s := newServer(t)
	var manifests []map[string]any
	for _, c := range fixture.Cases(t) {
		// An earlier release refuses more of the cases.
		if !c.Rejected && !c.NeedsCluster && s.tryCRD(t, c.Manifest(t, "crd")) == nil {
			manifest := inOwnGroup(c.Manifest(t, "crd"), len(manifests))
			// With a placeholder there, the CRD is never served.
			unstructured.RemoveNestedField(manifest, "spec", "conversion", "webhook", "clientConfig", "caBundle")
			manifests = append(manifests, manifest)
		}
	}
	for seed := 0; len(manifests) < 260; seed++ {
		manifest := inOwnGroup(fixture.WithSpec(fixture.NewGenerator(seed).Object(3)), len(manifests))
		if c := s.decode(t, manifest); len(refusals(t, s.engine, manifest)) == 0 && slices.ContainsFunc(s.engine.Check(c), func(f check.Finding) bool { return f.Severity > check.Note }) {
			manifests = append(manifests, manifest)
		}
	}
	s.sendWitnesses(t, manifests, 300)
}

func TestWitnessesAndSamplesOfTheCorpus(t *testing.T) {
	manifests := fixture.Corpus(t, "crds")
	for _, manifest := range manifests {
		// No conversion webhook runs here.
		unstructured.RemoveNestedField(manifest, "spec", "conversion")
	}
	s := newServer(t)
	s.sendWitnesses(t, manifests, 1000)
	s.sendSamples(t, manifests)
}

func (s *server) sendWitnesses(t *testing.T, manifests []map[string]any, atLeast int) {
	t.Helper()
	s.install(t, manifests)
	var senders errgroup.Group
	senders.SetLimit(4)
	sent := 0
	for _, manifest := range manifests {
		c := s.decode(t, manifest)
		findings := slices.DeleteFunc(s.engine.Check(c), func(f check.Finding) bool { return f.Witness == nil })
		sent += len(findings)
		senders.Go(func() error {
			for _, f := range findings {
				if err := s.verify(t.Context(), c, &f); err != nil {
					t.Errorf("%s %s[%s] %s: %s\nrefuted: %.1000v\nwitness: %.1000s", f.CRD, f.Severity, f.Check, f.Field, f.Message, err, text.ShowWhole(f.Witness))
				}
			}
			return nil
		})
	}
	_ = senders.Wait()
	if t.Logf("sent %d witnesses", sent); sent < atLeast {
		t.Errorf("want at least %d", atLeast)
	}
}

// verify takes an object through the states of a finding's claim, and compares what happens with it.
func (s *server) verify(ctx context.Context, c *crd.CRD, f *check.Finding) (err error) {
	witness := &unstructured.Unstructured{Object: f.Witness}
	v := schema.Of(c).Version(witness.GroupVersionKind().Version)
	w := writer{objects: s.objects(c, v.Name), version: v}
	defer func() {
		if w.stored != nil {
			err = errors.Join(err, w.objects.Delete(ctx, w.stored.GetName(), metav1.DeleteOptions{}))
		}
	}()
	for _, state := range f.Claim.Before {
		if err := w.write(ctx, state); err != nil {
			return fmt.Errorf("an earlier state is refused: %w", err)
		}
	}
	var refusal error
	if f.Claim.Apply {
		_, refusal = w.objects.Apply(ctx, witness.GetName(), witness, metav1.ApplyOptions{FieldManager: "test", DryRun: dryRun.DryRun})
	} else {
		refusal = w.write(ctx, f.Witness)
	}
	if f.Claim.Outcome == check.Refused {
		if refusal == nil || !strings.Contains(refusal.Error(), f.Claim.Error) {
			return errors.Join(fmt.Errorf("want a refusal with %q", f.Claim.Error), refusal)
		}
		return nil
	}
	if refusal != nil {
		return refusal
	}
	readAs := v.Name
	if f.Claim.ReadAs != "" {
		readAs = f.Claim.ReadAs
	}
	read, err := s.objects(c, readAs).Get(ctx, witness.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if value, found := f.Claim.At.Get(read.Object); found != (f.Claim.Outcome == check.Stored) || !jsonvalue.Equal(value, f.Claim.Value) {
		return fmt.Errorf("want %s %s %s, got %s", f.Claim.At, f.Claim.Outcome, text.Show(f.Claim.Value), text.Show(value))
	}
	return nil
}

// writer takes one object from state to state.
type writer struct {
	objects dynamic.ResourceInterface
	version *schema.Version
	stored  *unstructured.Unstructured
}

// write sends the status, if there is one and the subresource is on, after the rest.
func (w *writer) write(ctx context.Context, state map[string]any) error {
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(state)}
	var written *unstructured.Unstructured
	var err error
	if w.stored == nil {
		written, err = w.objects.Create(ctx, object, metav1.CreateOptions{})
	} else {
		object.SetResourceVersion(w.stored.GetResourceVersion())
		written, err = w.objects.Update(ctx, object, metav1.UpdateOptions{})
	}
	if _, hasStatus := state["status"]; err == nil && w.version.HasStatus() && (hasStatus || w.stored != nil) {
		w.stored = written
		object.SetResourceVersion(written.GetResourceVersion())
		written, err = w.objects.UpdateStatus(ctx, object, metav1.UpdateOptions{})
	}
	if err == nil {
		w.stored = written
	}
	return err
}
