package upgrade

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

var migrationUnfinished = &pass.Check{
	Name:     "stored-migration-unfinished",
	Severity: check.Warning,
	Summary:  "Objects may still be stored in a version that is not the storage version.",
	Explanation: "The storage version has moved, and status.storedVersions still lists an earlier one. The API server " +
		"refuses any release of the CRD that drops that version.",
	Example: "# Installed\nstatus: {storedVersions: [v1beta1, v1]}",
	Remedy:  "Run `crdguard migrate`.",
}

func auditMigration(installed *crd.CRD) []check.Finding {
	storage := schema.Of(installed).Storage()
	if storage == nil {
		return nil
	}
	earlier := slices.DeleteFunc(slices.Clone(installed.Definition().Status.StoredVersions), func(name string) bool { return name == storage.Name })
	if len(earlier) == 0 {
		return nil
	}
	f := migrationUnfinished.New(fmt.Sprintf("the storage version is %s, and objects may still be stored in %s", storage.Name, text.List(earlier)))
	f.CRD, f.At = installed.Name(), fieldpath.Pointer{"status", "storedVersions"}
	f.Note = "the API server refuses an update of the CRD that drops " + text.List(earlier)
	f.Help = "finish the migration: crdguard migrate " + installed.Name()
	return []check.Finding{f}
}
