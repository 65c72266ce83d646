package sample

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/celrule"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// ValidateWrite returns the constraints that a create, or an update of the valid object old, breaks. A status that
// the status subresource guards is written through it, after the rest. Broken rules are returned only if
// nothing else is wrong, since a search repairs the shape first.
func (b *Builder) ValidateWrite(object, old map[string]any) []schema.Violation {
	ctx := b.work.context()
	runner := &celrule.Runner{Exact: true, Only: func(*schema.Rule) bool { return !b.Exhausted() }}
	server := apiserver.Server{CRD: b.version.CRD, Unconfirmed: true, Rules: runner}

	var result apiserver.Result
	b.spendOn(b.version.Root(), object)
	if old == nil {
		result = server.Create(ctx, runtime.DeepCopyJSON(object))
	} else {
		result = server.Update(ctx, runtime.DeepCopyJSON(object), b.asStored(old))
	}
	if !result.Refused() && b.version.HasStatus() && !jsonvalue.Equal(object["status"], old["status"]) {
		b.spendOn(b.version.Root(), object)
		result = server.UpdateStatus(ctx, runtime.DeepCopyJSON(object), result.Stored)
	}
	b.work.cost += runner.Counted

	isRule := func(broken schema.Violation) bool { return broken.Rule != nil }
	others := slices.DeleteFunc(slices.Clone(result.Violations), isRule)
	if len(others) > 0 {
		return others
	}
	return result.Violations
}

// ReadBack returns a valid object as the API server returns it through a version, after storing it. It is nil
// if that takes a conversion webhook.
func (b *Builder) ReadBack(object map[string]any, readAs *schema.Version) map[string]any {
	read, err := apiserver.Server{CRD: b.version.CRD}.Read(b.work.context(), b.asStored(object), readAs)
	if err != nil {
		return nil
	}
	return read
}

// asStored returns what etcd holds once an object that is known to be valid has been written.
func (b *Builder) asStored(object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	b.version.Root().PruneStored(object)
	b.version.Root().ApplyDefaults(object)
	stored, err := apiserver.Server{CRD: b.version.CRD}.ToStorage(b.work.context(), object)
	if err != nil {
		return object // Its apiVersion is not the CRD's, which the write reports.
	}
	return stored
}
