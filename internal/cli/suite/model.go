package suite

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// Result is how a case went without a cluster.
type Result struct {
	Case *Case
	// Failure is nil if the case passed.
	Failure *Failure

	// passed and refused hold the rules that were seen to do so.
	passed, refused map[*schema.Rule]bool
	// accepted has the answer to each write that the suite's own CRD accepted.
	accepted []map[string]any
}

// Run runs a case without a cluster. The converter stands for the CRD's conversion webhook, and may be nil.
func Run(ctx context.Context, c *Case, converter apiserver.Converter) *Result {
	result := &Result{Case: c, passed: map[*schema.Rule]bool{}, refused: map[*schema.Rule]bool{}}
	rules := &celrule.Runner{Passed: func(r *schema.Rule) { result.passed[r] = true }}
	result.Failure = c.Run(ctx, &model{server: apiserver.Server{Converter: converter, Rules: rules}, result: result})
	return result
}

// RunAll is Run for many cases at once. The results are in the order of the cases.
func RunAll(ctx context.Context, cases []*Case, converter apiserver.Converter) ([]*Result, error) {
	results := make([]*Result, len(cases))
	return results, inParallel(ctx, cases, func(i int, c *Case) error {
		results[i] = Run(ctx, c, converter)
		return nil
	})
}

// model is an API on package apiserver.
type model struct {
	server apiserver.Server
	// stored is what etcd holds.
	stored map[string]any
	result *Result
}

func (m *model) Serve(_ context.Context, c *CRD) error {
	m.server.CRD = c.Schema
	return nil
}

func (m *model) Create(ctx context.Context, object map[string]any, strict bool) (map[string]any, error) {
	written := m.server.Create(ctx, object)
	if strict && len(written.Pruned) > 0 {
		var unknown []string
		for _, at := range written.Pruned {
			unknown = append(unknown, "unknown field "+text.Show(at.String()))
		}
		return nil, fmt.Errorf("strict decoding error: %s", strings.Join(unknown, ", "))
	}
	return m.record(written)
}

func (m *model) Update(ctx context.Context, object map[string]any) (map[string]any, error) {
	return m.record(m.server.Update(ctx, object, m.stored))
}

func (m *model) UpdateStatus(ctx context.Context, object map[string]any) (map[string]any, error) {
	return m.record(m.server.UpdateStatus(ctx, object, m.stored))
}

// record keeps what a write stored, or words its refusal as the API server does.
func (m *model) record(written apiserver.Result) (map[string]any, error) {
	if written.Err != nil {
		return nil, written.Err
	}
	if written.Refused() {
		for _, broken := range written.Violations {
			if broken.Rule != nil {
				m.result.refused[broken.Rule] = true
			}
		}
		object := unstructured.Unstructured{Object: written.Object}
		return nil, apierrors.NewInvalid(object.GroupVersionKind().GroupKind(), object.GetName(), written.Errors)
	}
	m.stored = written.Stored
	if m.server.CRD == m.result.Case.Suite.CRD.Schema {
		m.result.accepted = append(m.result.accepted, written.Object)
	}
	return written.Object, nil
}
