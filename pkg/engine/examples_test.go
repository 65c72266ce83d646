package engine_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/engine"
	"github.com/crdguard/crdguard/pkg/upgrade"
	"github.com/crdguard/crdguard/test/fixture"
)

type unreadableStore struct{}

func (unreadableStore) Pages(_ context.Context, c *crd.CRD, _ string, _ int) iter.Seq2[upgrade.Page, error] {
	return func(yield func(upgrade.Page, error) bool) {
		if c.Definition().Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter {
			yield(upgrade.Page{}, apierrors.NewInternalError(errors.New("conversion webhook for example.com/v1, Kind=Widget failed")))
			return
		}
		yield(upgrade.Page{}, apierrors.NewForbidden(runtimeschema.GroupResource{Resource: "widgets"}, "", errors.New("no right to list")))
	}
}

func runExample(t *testing.T, example fixture.Example) (findings []check.Finding) {
	t.Helper()
	e := engine.New(engine.Options{Release: example.Release})
	var request engine.Request
	if example.New != nil {
		request.New, findings = e.Decode(example.New)
	}
	if example.Object != nil {
		_, findings = e.Object(request.New, example.Object, nil)
		return findings
	}
	if example.Old != nil {
		request.Phase, request.Old = engine.Installing, fixture.DecodeFor(t, example.Old, example.Release)
	}
	if example.Released {
		request.Phase = engine.Releasing
	}
	if example.Installed {
		request.Phase = engine.Auditing
	}
	if example.Neighbour != nil {
		request.Neighbours = []*apiextensionsv1.CustomResourceDefinition{fixture.Decode(t, example.Neighbour).Definition()}
	}
	request.Cluster.ServiceExists = func(context.Context, string, string) (bool, error) { return false, nil }
	if example.Stored != nil {
		request.Cluster.Objects = upgrade.Supplied(example.Stored)
	}
	if example.Unreadable {
		request.Cluster.Objects = unreadableStore{}
	}
	return append(findings, e.Review(t.Context(), request).Findings...)
}

func TestEachCheckFindsItsOwnExample(t *testing.T) {
	for _, c := range engine.Checks() {
		t.Run(c.Name, func(t *testing.T) {
			if c.Summary == "" || c.Explanation == "" || c.Example == "" || c.Remedy == "" {
				t.Fatal("a part of the description is missing")
			}
			if c.Name == "check-crashed" {
				return // No input crashes a check, so a test of its own makes one crash.
			}
			example := fixture.ParseExample(t, c.Example)
			if example.File != "" {
				return // The command line reads files, and its tests run these.
			}
			findings := runExample(t, example)
			if !slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Check == c.Name && f.Severity == c.Severity }) {
				t.Errorf("the example gives: %s", checksOf(findings))
			}
			expectIdentitiesOfData(t, findings, example.Old, example.New, example.Object)
		})
	}
}
