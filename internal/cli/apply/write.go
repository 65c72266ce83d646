package apply

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/pkg/engine"
)

// conflictBackoff outlasts the API server's own writes of a CRD's status, and an injector's.
var conflictBackoff = wait.Backoff{Steps: 10, Duration: retry.DefaultBackoff.Duration, Factor: 1.7, Jitter: 0.1}

// writeStage makes one write of a CRD, with the token that the admission webhook needs for it.
func (p *Plan) writeStage(ctx context.Context, u *Upgrade, s *stage, mode writer.Mode) error {
	token, err := p.tokenFor(ctx, u, s)
	if err != nil {
		return err
	}
	manifest := s.crd.Manifest
	if u.migrates || u.triesWebhook {
		manifest = withAnnotation(manifest, progressAnnotation, u.progress.String())
	}
	return p.withTokens(ctx, u, s.crd, token, func(tokens string) error {
		body := manifest
		if tokens != "" {
			body = withAnnotation(manifest, engine.AcceptAnnotation, tokens)
		}
		return p.onCurrent(ctx, u, func(current *writer.CRD) error { return p.send(ctx, u, current, s.crd, body, mode) })
	})
}

// withTokens calls write with a reviewed write's token, which may be empty. It calls it once more if the admission
// webhook denies what the review here let through: for lack of time to read the objects, or under its own policy.
func (p *Plan) withTokens(ctx context.Context, u *Upgrade, next *writer.CRD, token string, write func(tokens string) error) error {
	err := write(token)
	if !apierrors.IsForbidden(err) || token != "" || u.current == nil {
		return err
	}
	if strings.Contains(err.Error(), migrate.DataLost) {
		return err // The plan has not seen those objects, so no backup has them.
	}
	tokens := slices.Clone(p.options.Accept)
	if strings.Contains(err.Error(), migrate.Unverified) {
		if unverified := p.unverifiedToken(ctx, u.current, next); unverified != "" {
			tokens = append(tokens, unverified)
		}
	}
	if len(tokens) == 0 {
		return err
	}
	return write(strings.Join(tokens, ","))
}

// onCurrent calls write with the CRD as it is now, or nil if it is yet to be created, until there is no conflict.
// It returns migrate.ErrCRDChanged if the CRD is not the one that the plan expects.
func (p *Plan) onCurrent(ctx context.Context, u *Upgrade, write func(current *writer.CRD) error) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		current, err := p.options.Client.Installed(ctx, u.CRD)
		switch {
		case apierrors.IsNotFound(err) && u.current == nil:
			return write(nil)
		case err != nil:
			return err
		case u.current == nil || !current.IsLike(u.current):
			return migrate.ErrCRDChanged
		}
		return write(current)
	})
}

func (p *Plan) send(ctx context.Context, u *Upgrade, current, desired *writer.CRD, manifest map[string]any, mode writer.Mode) error {
	write := p.options.Client.ApplyCRD
	if current != nil {
		manifest = u.withRenewedCABundle(manifest, current)
		manifest = with(manifest, fieldpath.Pointer{"metadata", "resourceVersion"}, current.Definition().ResourceVersion)
		if removesKeys(current, desired) {
			write, manifest = p.options.Client.ReplaceCRD, overlay(current.Manifest, manifest)
		}
	}
	if mode == writer.Persist {
		u.mayBeWritten = true
	}
	written, err := write(ctx, u.CRD, manifest, mode)
	if err == nil && mode == writer.Persist {
		u.current = written
	}
	return err
}

// withRenewedCABundle keeps a caBundle that was injected after the plan was made.
func (u *Upgrade) withRenewedCABundle(manifest map[string]any, current *writer.CRD) map[string]any {
	bundle := valueAt(current.Manifest, caBundlePath)
	isRenewed := u.installed != nil && bundle != valueAt(u.installed.Manifest, caBundlePath) && isInjected(current, caBundlePath)
	if !isRenewed || valueAt(manifest, clientConfigPath) == nil {
		return manifest
	}
	return with(manifest, caBundlePath, bundle)
}

// removesKeys reports whether a key of the spec has to go, such as the conversion webhook or the short names.
// Server-side apply removes only what the same manager applied before, so that takes an update.
func removesKeys(current, desired *writer.CRD) bool {
	before, after := current.Definition().Spec, desired.Definition().Spec
	before.Versions, after.Versions = nil, nil
	if equality.Semantic.DeepEqual(before, after) {
		return false
	}
	changes := jsonvalue.Changes(with(current.Manifest, versionsPath, nil)["spec"], with(desired.Manifest, versionsPath, nil)["spec"])
	return slices.ContainsFunc(changes, func(c jsonvalue.Change) bool {
		isDefaulted := !current.Schema().ConvertsByWebhook() && c.At.Within(fieldpath.Pointer{"conversion"})
		return (c.Removed || c.After == nil) && !isDefaulted
	})
}

// overlay returns the installed CRD with the desired spec, and the desired labels and annotations beside its own.
func overlay(installed, desired map[string]any) map[string]any {
	manifest := with(installed, fieldpath.Pointer{"spec"}, desired["spec"])
	for _, at := range []fieldpath.Pointer{{"metadata", "labels"}, {"metadata", "annotations"}} {
		values, _ := valueAt(desired, at).(map[string]any)
		for key, value := range values {
			manifest = with(manifest, at.Key(key), value)
		}
	}
	return manifest
}

// immutableFields is all that crdguard goes on owning of a CRD. It shows who applied the CRD and when.
const immutableFields = `{"f:spec":{"f:group":{},"f:scope":{}}}`

// tidy takes our token off the CRD, and once the upgrade is over its progress too. It also gives up the fields that
// our writes took over, or the next server-side apply by Helm, kubectl or Flux would conflict with them.
func (p *Plan) tidy(ctx context.Context, u *Upgrade, isOver bool) error {
	return p.onCurrent(ctx, u, func(current *writer.CRD) error {
		metadata, annotations := map[string]any{}, map[string]any{}
		acceptPath := fieldpath.Pointer{"metadata", "annotations", engine.AcceptAnnotation}
		wanted := valueAt(u.final.Manifest, acceptPath)
		isOurs := slices.Contains(ownersOf(current, acceptPath), writer.CRDManager)
		if isOurs && valueAt(current.Manifest, acceptPath) != wanted {
			annotations[engine.AcceptAnnotation] = wanted
		}
		if _, found := current.Definition().Annotations[progressAnnotation]; found && isOver {
			annotations[progressAnnotation] = nil
		}
		if len(annotations) > 0 {
			metadata["annotations"] = annotations
		}
		if entries, changed := withoutOurFields(current.Definition().ManagedFields); changed {
			metadata["managedFields"] = entries
		}
		if len(metadata) == 0 {
			return nil
		}
		_, err := p.options.Client.PatchCRDMetadata(ctx, current, metadata)
		return err
	})
}

func withoutOurFields(entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry, changed bool) {
	var ours *metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Manager != writer.CRDManager || entry.Subresource != "" {
			kept = append(kept, entry)
			continue
		}
		changed = changed || entry.FieldsV1.GetRawString() != immutableFields
		ours = &entry
	}
	if ours != nil {
		ours.Operation, ours.FieldsV1 = metav1.ManagedFieldsOperationApply, metav1.NewFieldsV1(immutableFields)
		kept = append(kept, *ours)
	}
	return kept, changed
}
