package replay

import (
	"slices"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// Operation is something that clients do with a stored object.
type Operation int8

const (
	// Read gets the object.
	Read Operation = iota
	// Update changes only metadata. To validation, a new label and the removal of a finalizer are the same.
	Update
	// UpdateStatus changes one part of the status, and leaves the rest of it as it is.
	UpdateStatus
	// ReadScale gets the scale subresource.
	ReadScale
	// Create creates the object again as it was read, as a restore does.
	Create
	// RestoreStatus writes the whole status to an object that has none.
	RestoreStatus
	// Apply is a server-side apply.
	Apply

	operationCount
)

// Outcome is what an update of a CRD does to one stored object. They are in order, from the mildest.
type Outcome int8

const (
	// GetsDefault means that the object reads with a value that it did not have.
	GetsDefault Outcome = iota
	// ApplyFails means that server-side apply fails until the object's managedFields are rewritten.
	ApplyFails
	// FailsInNewVersion means that an operation fails only through a version that is new and not preferred.
	FailsInNewVersion
	// InvalidAlready means that an object which could not be created again breaks one more constraint.
	InvalidAlready
	// InvalidIfDefaulted means that the object is invalid if a value that it shows is only a default.
	InvalidIfDefaulted
	// InvalidStatus means that the status is invalid, and that every write which worked still does.
	InvalidStatus
	// LosesLittle means that only status, old defaults or empty values are lost.
	LosesLittle

	// Invalid means that the object cannot be created again, or that a subresource of it stops working.
	Invalid
	// LosesData means that a value is gone from reads, at once or with the next write.
	LosesData
	// Stranded means that the object's managedFields name only versions that are removed.
	Stranded
	// Frozen means that the object cannot be read, or cannot be written at all.
	Frozen

	outcomeCount
)

// IsSerious reports whether the outcome is a reason to deny the update.
func (o Outcome) IsSerious() bool { return o >= Invalid }

// Impact says what goes wrong for one object. It holds no value or map key of the object.
type Impact struct {
	Outcome   Outcome
	Operation Operation
	// Version is the one that the operation goes through.
	Version string
	// Path is the field concerned. Keyword and Rule are the constraint that refuses the object, if any.
	Path    fieldpath.Pointer
	Keyword string
	Rule    *schema.Rule
	// Uncertain is set if the harm depends on something that the cluster does not show.
	Uncertain bool
}

func impactOfRefusal(outcome Outcome, operation Operation, v *schema.Version, violation *schema.Violation) Impact {
	impact := Impact{Outcome: outcome, Operation: operation, Version: v.Name, Keyword: violation.Keyword, Rule: violation.Rule}
	if violation.Node == nil {
		return impact
	}
	impact.Path = violation.Node.Steps()
	if violation.Keyword == "required" {
		impact.Path = impact.Path.Key(violation.Key)
	} else if missing := violation.Node.Property(violation.MissingKey()); missing != nil {
		impact.Path = missing.Steps()
	}
	return impact
}

// addOnce adds an impact unless the list has it. The items of a long list can have the same one very many times.
func addOnce(impacts []Impact, impact Impact) []Impact {
	isKnown := slices.ContainsFunc(impacts, func(known Impact) bool {
		return known.Outcome == impact.Outcome && known.Operation == impact.Operation && known.Version == impact.Version &&
			known.Keyword == impact.Keyword && known.Rule == impact.Rule && slices.Equal(known.Path, impact.Path)
	})
	if isKnown {
		return impacts
	}
	return append(impacts, impact)
}
