package apply

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/engine"
)

// fingerprint changes with every write of one of a CRD's objects.
type fingerprint [sha256.Size]byte

// takeFingerprint returns nil if the objects cannot be listed.
func (p *Plan) takeFingerprint(ctx context.Context, u *Upgrade) *fingerprint {
	served := u.installed.Schema().Served()
	if len(served) == 0 {
		return nil
	}
	var sum fingerprint
	for object, err := range p.options.Client.Objects(ctx, u.installed, served[0].Name) {
		if err != nil {
			return nil
		}
		one := sha256.Sum256([]byte(string(object.GetUID()) + "/" + object.GetResourceVersion()))
		subtle.XORBytes(sum[:], sum[:], one[:])
	}
	return &sum
}

// takeFingerprints prepares for putting back the CRDs after whose write another step can fail.
func (p *Plan) takeFingerprints(ctx context.Context) {
	updates := p.withAction(Update)
	hasSeveral := len(updates)+len(p.withAction(Create)) > 1
	for _, u := range updates {
		if hasSeveral || u.migrates || u.triesWebhook {
			u.fingerprint = p.takeFingerprint(ctx, u)
		}
	}
}

// putBack returns the updated CRDs to their earlier state, as far as that loses nothing which others have
// written meanwhile. It reports whether all are as they were.
func (p *Plan) putBack(ctx context.Context) bool {
	changed := slices.DeleteFunc(p.withAction(Update), func(u *Upgrade) bool { return !u.mayBeWritten })
	failures := map[*Upgrade]error{}
	for _, u := range changed {
		failures[u] = p.moveStorageBack(ctx, u)
	}
	if err := settleIf(ctx, changed, (*Upgrade).movesStorage); err != nil {
		return false
	}

	isComplete := true
	for _, u := range slices.Backward(changed) {
		err := failures[u]
		if err == nil {
			err = p.restore(ctx, u)
		}
		if err != nil {
			f := migrate.Unfinished(u.CRD, err)
			f.Message = "the CRD is not put back: " + text.OneLine(err.Error())
			f.SetCause("put-back")
			u.Findings, isComplete = append(u.Findings, f), false
		}
	}
	return isComplete
}

// moveStorageBack keeps every version, since an object may be stored in the new one by now.
func (p *Plan) moveStorageBack(ctx context.Context, u *Upgrade) error {
	storage := u.installed.Schema().Storage().Name
	if u.current.Schema().Storage().Name == storage {
		return nil
	}
	versions := versionsOf(u.current)
	if u.current.Schema().Version(storage) == nil {
		return fmt.Errorf("%s is removed already", storage)
	}
	for _, version := range versions {
		version["storage"] = version["name"] == storage
	}
	earlier, err := p.options.Client.Decode(withVersions(u.current.Manifest, versions))
	if err != nil {
		return err
	}
	return p.replace(ctx, u, earlier, func(current *writer.CRD) map[string]any { return withVersions(current.Manifest, versions) })
}

func (p *Plan) restore(ctx context.Context, u *Upgrade) error {
	if u.current == u.installed {
		// A write that got no answer may have been made all the same.
		return p.onCurrent(ctx, u, func(*writer.CRD) error { return nil })
	}
	if err := p.prepareRestore(ctx, u); err != nil {
		return err
	}
	err := p.replace(ctx, u, u.installed, func(current *writer.CRD) map[string]any {
		manifest := with(current.Manifest, fieldpath.Pointer{"spec"}, u.installed.Manifest["spec"])
		for _, key := range []string{"labels", "annotations", "managedFields"} {
			at := fieldpath.Pointer{"metadata", key}
			manifest = with(manifest, at, valueAt(u.installed.Manifest, at))
		}
		return u.withRenewedCABundle(manifest, current)
	})
	if err == nil {
		err = p.restoreMetadata(ctx, u)
	}
	if err == nil {
		p.options.Log(u.CRD + ": put back")
	}
	return err
}

// prepareRestore makes sure that the earlier CRD can hold every object.
func (p *Plan) prepareRestore(ctx context.Context, u *Upgrade) error {
	now := p.takeFingerprint(ctx, u)
	isUntouched := now != nil && u.fingerprint != nil && *now == *u.fingerprint
	if isUntouched && u.movesStorage() {
		return p.onCurrent(ctx, u, func(current *writer.CRD) error {
			_, err := p.options.Client.SetStoredVersions(ctx, current, u.installed.StoredVersions(), writer.Persist)
			return err
		})
	}
	if isUntouched {
		return nil
	}

	for _, name := range u.current.StoredVersions() {
		if u.installed.Schema().Version(name) == nil {
			return fmt.Errorf("objects were written while %s was the storage version, so that version has to stay", name)
		}
	}
	if verdict := p.options.Engine.Review(ctx, p.request(u.current, u.installed)); verdict.Token != "" {
		return errors.New("objects were written meanwhile, and the earlier CRD would harm them: " + harmsOf(verdict.Findings)[0].Message)
	}
	return nil
}

// replace writes a CRD that is known to be safe, with a token for whatever the admission webhook holds against it.
func (p *Plan) replace(ctx context.Context, u *Upgrade, next *writer.CRD, build func(current *writer.CRD) map[string]any) error {
	request := p.request(u.current, next)
	request.Cluster.Converter = nil // The admission webhook has none.
	token := p.options.Engine.Review(ctx, request).Token
	err := p.withTokens(ctx, u, next, token, func(tokens string) error {
		return p.onCurrent(ctx, u, func(current *writer.CRD) error {
			manifest := build(current)
			if tokens != "" {
				manifest = withAnnotation(manifest, engine.AcceptAnnotation, tokens)
			}
			written, err := p.options.Client.ReplaceCRD(ctx, u.CRD, manifest, writer.Persist)
			if err == nil {
				u.current = written
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	if err := p.options.Client.AwaitServed(ctx, u.CRD); err != nil {
		return err
	}
	return p.tidy(ctx, u, false)
}

// restoreMetadata gives the fields back to their earlier managers, and a token that stood before to its owner.
func (p *Plan) restoreMetadata(ctx context.Context, u *Upgrade) error {
	earlierToken := valueAt(u.installed.Manifest, fieldpath.Pointer{"metadata", "annotations", engine.AcceptAnnotation})
	return p.onCurrent(ctx, u, func(current *writer.CRD) error {
		metadata := map[string]any{"annotations": map[string]any{engine.AcceptAnnotation: earlierToken}}
		if entries := u.installed.Definition().ManagedFields; len(entries) > 0 {
			metadata["managedFields"] = entries
		}
		_, err := p.options.Client.PatchCRDMetadata(ctx, current, metadata)
		return err
	})
}
