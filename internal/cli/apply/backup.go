package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// needsBackup reports whether the upgrade loses data, or may, because the user has accepted that.
func (u *Upgrade) needsBackup() bool {
	mayLose := func(f check.Finding) bool { return f.Check == migrate.DataLost || f.Check == migrate.Unverified }
	return u.losesByToken || slices.ContainsFunc(harmsOf(u.harmed), mayLose)
}

// SaveAffected saves the objects that a plan with no refusal harms. Only an accepted loss needs a folder for that.
func (p *Plan) SaveAffected(ctx context.Context) error {
	if p.options.BackupDir == "" {
		if slices.ContainsFunc(p.Upgrades, (*Upgrade).needsBackup) {
			return migrate.ErrNoBackup
		}
		return nil
	}
	for _, u := range p.withAction(Update) {
		if err := u.saveAffected(ctx, p.options.Backup()); err != nil {
			return err
		}
	}
	return nil
}

func (u *Upgrade) saveAffected(ctx context.Context, backup migrate.Backup) error {
	names, couldBeAny := sets.New[string](), false
	for _, f := range u.harmed {
		if f.Affected == nil || f.Check == migrate.Unverified {
			couldBeAny = true
		} else {
			names.Insert(f.Affected.Examples...)
		}
	}
	if len(u.harmed) > 0 {
		for _, v := range versionsShowingAll(u.installed) {
			if err := backup.Save(ctx, u.installed, v.Name, func(name string) bool { return couldBeAny || names.Has(name) }); err != nil {
				return err
			}
		}
	}
	if u.survey == nil {
		return nil
	}
	return backup.SaveLosses(ctx, u.installed, u.survey)
}

// versionsShowingAll returns the served versions that objects may be stored in, or else the first served one.
func versionsShowingAll(c *writer.CRD) []*schema.Version {
	served := c.Schema().Served()
	stored := slices.DeleteFunc(slices.Clone(served), func(v *schema.Version) bool { return !slices.Contains(c.StoredVersions(), v.Name) })
	switch {
	case len(stored) == 0:
		return served[:min(len(served), 1)]
	case c.Schema().ConvertsByWebhook():
		return stored
	default:
		return schema.DistinctSchemas(stored)
	}
}
