package upgrade

import (
	"context"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// AuditChecks find what an installed CRD's history has left behind.
var AuditChecks = []*pass.Check{objectsUnreadable, managedFieldsStale, migrationUnfinished, deletionWaiting}

// Audit reports on an installed CRD and, unless cluster.Objects is nil, on its stored objects. It returns
// how many it read. With allNames a finding names every object that it is about.
//
// The error says why some objects were not read, where that is no fault of the CRD. The findings hold all the same.
func Audit(ctx context.Context, installed *crd.CRD, cluster Cluster, allNames bool) (findings []check.Finding, read int, _ error) {
	findings = slices.Concat(auditMigration(installed), auditDeletion(ctx, installed, cluster))
	if cluster.Objects == nil {
		return findings, 0, nil
	}
	objects := newObjectAudit(installed, cluster.Objects, allNames)
	err := objects.run(ctx)
	return append(findings, objects.findings()...), objects.read, err
}
