package apply

import (
	"context"
	"iter"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/apiserver"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
	"github.com/crdguard/crdguard/pkg/upgrade"
)

// migratedStore shows a cluster's objects as they will read after a migration. Of a version that only a
// webhook can convert to and that is not served yet it shows none; the review before the write will.
type migratedStore struct {
	upgrade.Store
	installed *writer.CRD
	outgoing  migrate.Outgoing
}

func (s migratedStore) Pages(ctx context.Context, of *crd.CRD, version string, size int) iter.Seq2[upgrade.Page, error] {
	migrated := schema.Of(of)
	return func(yield func(upgrade.Page, error) bool) {
		source := s.sourceFor(migrated, version)
		if source == nil {
			return
		}
		for page, err := range s.Store.Pages(ctx, s.installed.CRD, source.Name, size) {
			for i := 0; i < len(page.Items) && err == nil; i++ {
				page.Items[i], err = s.migrate(ctx, page.Items[i], migrated.Version(version))
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func (s migratedStore) sourceFor(migrated *schema.CRD, version string) *schema.Version {
	for _, v := range s.installed.Schema().Served() {
		if !migrated.ConvertsByWebhook() || v.Name == version {
			return v
		}
	}
	return nil
}

func (s migratedStore) migrate(ctx context.Context, content map[string]any, through *schema.Version) (map[string]any, error) {
	migrated, object := through.CRD, &writer.Object{Object: content}
	entries, err := migrate.Managers{Storage: migrated.Storage(), Outgoing: s.outgoing}.Updated(object.GetManagedFields())
	if err != nil {
		return nil, err
	}
	object.SetManagedFields(entries)
	if migrated.ConvertsByWebhook() {
		return content, nil
	}
	server := apiserver.Server{CRD: migrated}
	stored, err := server.ToStorage(ctx, content)
	if err != nil {
		return nil, err
	}
	return server.Read(ctx, stored, through)
}
