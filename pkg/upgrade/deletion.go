package upgrade

import (
	"context"
	"fmt"

	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/crd"
)

// Deletion reports what deleting a CRD does to its objects. It reads only the first few. If there is
// none, the finding is a note.
func Deletion(ctx context.Context, stored *crd.CRD, cluster Cluster) check.Finding {
	var first objectCount
	read := list(ctx, cluster.Objects, stored, nil, mostExamples, func(object map[string]any) bool {
		first.add(object)
		return first.count < mostExamples
	})
	f := Deleted.New("the CRD is deleted; it has no objects")
	// The UID keeps a token from accepting the deletion of a later CRD of the same name.
	f.CRD, f.Cause, f.Help = stored.Name(), "deleted "+string(stored.Definition().UID), "delete the objects first"
	switch {
	case first.count > 0:
		total, atLeast := first.count+int(max(read.remaining, 0)), ""
		if read.remaining < 0 && first.count == mostExamples {
			atLeast = "at least "
		}
		first.count = total
		f.Message, f.Affected = fmt.Sprintf("deleting the CRD would delete %s%s", atLeast, objects(total)), first.affected(total)
	case read.shortfall != "":
		f.Message = "deleting the CRD would delete all its objects, and " + read.shortfall
	default:
		f.Severity, f.Help = check.Note, ""
	}
	return f
}
