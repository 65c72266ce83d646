package suite

import (
	"cmp"
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/core/apiserver"
)

// API is an API server as one case uses it: for one object, which it creates first. Each write takes over its
// argument and returns the object as it then reads. An update needs no resourceVersion.
type API interface {
	// Serve makes a CRD the one that later writes go through.
	Serve(ctx context.Context, c *CRD) error
	// Create refuses unknown fields if it is strict, and otherwise prunes them.
	Create(ctx context.Context, object map[string]any, strict bool) (map[string]any, error)
	Update(ctx context.Context, object map[string]any) (map[string]any, error)
	// UpdateStatus gives apiserver.ErrNoSuchSubresource if the version has no status subresource.
	UpdateStatus(ctx context.Context, object map[string]any) (map[string]any, error)
}

// Failure says why a case failed.
type Failure struct {
	Message, Help string
	report.Mismatch
}

// Lines writes the failure for a test's log.
func (f *Failure) Lines() []string {
	lines := []string{f.Message}
	for _, labelled := range [][2]string{{"expected", f.Expected}, {"actual", f.Actual}, {"help", f.Help}} {
		if labelled[1] != "" {
			lines = append(lines, labelled[0]+": "+labelled[1])
		}
	}
	return append(lines, f.Diff...)
}

// Run takes the case's steps, and returns nil if it passes.
func (c *Case) Run(ctx context.Context, api API) *Failure {
	if err := api.Serve(ctx, cmp.Or(c.InitialCRD, c.Suite.CRD)); err != nil {
		return expect("the CRD", err, "")
	}
	if c.List == Examples {
		_, err := api.Create(ctx, runtime.DeepCopyJSON(c.Initial), true)
		return expect("the example", err, "")
	}
	name := nameFor(c.Initial)
	stored, err := api.Create(ctx, request(c.Initial, name), false)
	if c.List == OnCreate {
		if err != nil || c.ExpectedError != "" {
			return expect("the create", err, c.ExpectedError)
		}
		return c.compare(stored)
	}

	if err != nil {
		return expect("the initial object", err, "")
	}
	if _, err := writeStatus(ctx, api, stored, request(c.Initial, name)); err != nil {
		return expect("the initial status", err, "")
	}
	return c.update(ctx, api, name)
}

func (c *Case) update(ctx context.Context, api API, name string) *Failure {
	if err := api.Serve(ctx, c.Suite.CRD); err != nil {
		return expect("the CRD", err, "")
	}
	stored, err := api.Update(ctx, request(c.Updated, name))
	if err != nil || c.ExpectedError != "" {
		failure := expect("the update", err, c.ExpectedError)
		if failure != nil && err == nil && c.Updated["status"] != nil {
			failure.Help = "if it is the status that must be refused, use expectedStatusError"
		}
		return failure
	}
	stored, err = writeStatus(ctx, api, stored, request(c.Updated, name))
	if err != nil || c.ExpectedStatusError != "" {
		return expect("the status", err, c.ExpectedStatusError)
	}
	return c.compare(stored)
}

// writeStatus writes an object's status, if it has one that the write before could not store.
func writeStatus(ctx context.Context, api API, stored, object map[string]any) (map[string]any, error) {
	if object["status"] == nil {
		return stored, nil
	}
	written, err := api.UpdateStatus(ctx, object)
	if errors.Is(err, apiserver.ErrNoSuchSubresource) {
		return stored, nil
	}
	return written, err
}

// nameFor returns an object's name, or one like a server would generate.
func nameFor(object map[string]any) string {
	u := unstructured.Unstructured{Object: object}
	return cmp.Or(u.GetName(), apiserver.GeneratedName(cmp.Or(u.GetGenerateName(), "test-")))
}

// request returns a copy of an object with a name and the default namespace, which a cluster-scoped kind ignores.
func request(object map[string]any, name string) map[string]any {
	u := unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
	if u.Object["metadata"] == nil {
		delete(u.Object, "metadata")
	}
	u.SetName(name)
	u.SetNamespace(metav1.NamespaceDefault)
	return u.Object
}

// expect returns nil if a write ended as it should: refused with a message that contains refusal, or accepted if
// that is empty.
func expect(what string, err error, refusal string) *Failure {
	const accepted = "accepted"
	wanted := "an error that contains: " + refusal
	switch {
	case errors.Is(err, apiserver.ErrUnknownConversion):
		return &Failure{Message: what + " needs the CRD's conversion webhook", Help: "give --conversion-url, or keep the case to one version"}
	case err == nil && refusal == "":
		return nil
	case err == nil:
		return &Failure{Message: what + " was not refused", Mismatch: report.Mismatch{Expected: wanted, Actual: accepted}}
	case refusal == "":
		return &Failure{Message: what + " was refused", Mismatch: report.Mismatch{Expected: accepted, Actual: err.Error()}}
	case !strings.Contains(err.Error(), refusal):
		return &Failure{Message: what + " was refused with another error", Mismatch: report.Mismatch{Expected: wanted, Actual: err.Error()}}
	default:
		return nil
	}
}

func (c *Case) compare(stored map[string]any) *Failure {
	if c.Expected == nil {
		return nil
	}
	lines := diff(withoutAssigned(c.Expected), withoutAssigned(stored))
	if len(lines) == 0 {
		return nil
	}
	return &Failure{Message: "the stored object (+) differs from the expected one (-)", Mismatch: report.Mismatch{Diff: lines}}
}
