// Package apply installs and upgrades a set of CRDs, all or none.
//
// NewPlan reviews every write and changes nothing. Plan.Execute then makes the writes in rounds, so that all
// that can be taken back comes before the first rewrite of an object.
package apply

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Action is what becomes of a CRD.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Unchanged Action = "unchanged"
)

// Upgrade is the plan for one CRD.
type Upgrade struct {
	CRD    string `json:"crd"`
	Action Action `json:"action"`
	// Steps are set for an update that takes several.
	Steps []string `json:"steps,omitempty"`
	// Kept holds the paths of the injected values that stay in place of the manifest's.
	Kept []string `json:"kept,omitempty"`
	// ObjectsTried counts the stored objects that the plan read.
	ObjectsTried int             `json:"-"`
	Findings     []check.Finding `json:"-"`

	// installed is the CRD as the plan found it, or nil, and current as our last write left it.
	installed, current *writer.CRD
	final              *writer.CRD

	// The stages, in order. Each is nil if it is not needed. first is the only one of a plain create or update.
	first, move, unserve, last *stage
	// migrates is set if the objects are rewritten after the move.
	migrates bool
	// triesWebhook is set if the conversion webhook is tried after a move that no migration follows.
	triesWebhook bool

	progress progress
	// harmed holds the findings of the review whose objects a backup saves, and survey is that of the plan, or nil.
	harmed []check.Finding
	survey *migrate.Result
	// losesByToken is set if the user has accepted a loss that a survey found.
	losesByToken bool
	// mayBeWritten is set once a write of the CRD has been sent.
	mayBeWritten bool
	// fingerprint stands for the objects before the first write, or is nil.
	fingerprint *fingerprint
}

// stage is one write of a CRD.
type stage struct {
	description string
	crd         *writer.CRD
	// verdict is the review of this write against the CRD that it replaces, if the plan could make it.
	verdict *engine.Verdict
}

func (u *Upgrade) removes(version string) bool { return u.final.Schema().Version(version) == nil }

func (u *Upgrade) removedVersions() []string {
	var names []string
	for _, v := range u.installed.Schema().Versions {
		if u.removes(v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}

func (u *Upgrade) movesStorage() bool {
	return u.installed != nil && u.installed.Schema().Storage().Name != u.final.Schema().Storage().Name
}

// beforeMigration returns the CRD as it is once storage has moved.
func (u *Upgrade) beforeMigration() *writer.CRD {
	switch {
	case u.move != nil:
		return u.move.crd
	case u.first != nil:
		return u.first.crd
	default:
		return u.installed
	}
}

// chooseStages decides which writes lead from the installed CRD to the final one.
func (u *Upgrade) chooseStages(ctx context.Context, client *writer.Client) error {
	var isResumed bool
	u.progress, isResumed = readProgress(u.installed, u.final)
	u.Action = Update
	if u.final.Schema().Storage() != nil {
		u.migrates = slices.ContainsFunc(u.installed.StoredVersions(), u.removes) || u.managersNameRemovedVersion(ctx, client)
		u.triesWebhook = !u.migrates && u.final.Schema().ConvertsByWebhook() && (u.movesStorage() || isResumed)
	}
	switch {
	case u.migrates:
		return u.chooseMigrationStages(client)
	case !isInPlace(u.final, u.installed):
		u.first = &stage{description: "update", crd: u.final}
	case !u.triesWebhook:
		u.Action = Unchanged
	}
	if u.triesWebhook {
		u.Steps = []string{"store objects in " + u.final.Schema().Storage().Name, "try the conversion webhook on each object"}
	}
	return nil
}

// managersNameRemovedVersion leaves a list that fails for the review to report.
func (u *Upgrade) managersNameRemovedVersion(ctx context.Context, client *writer.Client) bool {
	served := u.installed.Schema().Served()
	if len(u.removedVersions()) == 0 || len(served) == 0 {
		return false
	}
	managers := migrate.Managers{Storage: u.final.Schema().Storage(), Outgoing: u.removes}
	for object, err := range client.Objects(ctx, u.installed, served[0].Name) {
		if err == nil && managers.AreStale(object.GetManagedFields()) {
			return true
		}
	}
	return false
}

func (u *Upgrade) chooseMigrationStages(client *writer.Client) error {
	oldStorage, storage := u.installed.Schema().Storage().Name, u.final.Schema().Storage().Name
	removed := text.List(u.removedVersions())
	usesWebhook := u.installed.Schema().ConvertsByWebhook() || u.final.Schema().ConvertsByWebhook()
	servedForMigration := func(name string, served bool) bool {
		// The trial of a webhook goes through the versions that objects are stored in.
		return served || name == storage || usesWebhook && slices.Contains(u.installed.StoredVersions(), name)
	}
	servedAfterMigration := func(name string, served bool) bool { return name == storage || served && !u.removes(name) }

	previous := u.installed
	addStage := func(description string, manifest map[string]any) (*stage, error) {
		next, err := client.Decode(manifest)
		if err != nil || hasSameSpec(next, previous) {
			return nil, err
		}
		previous, u.Steps = next, append(u.Steps, description)
		return &stage{description: description, crd: next}, nil
	}

	description := "update, and keep " + removed + " for now"
	if u.movesStorage() {
		description = fmt.Sprintf("serve both %s and %s", oldStorage, storage)
	}
	var err error
	if u.first, err = addStage(description, bridge(u.installed, u.final, oldStorage, servedForMigration)); err != nil {
		return err
	}
	if u.move, err = addStage("store objects in "+storage, bridge(u.installed, u.final, storage, servedForMigration)); err != nil {
		return err
	}
	u.Steps = append(u.Steps, "migrate the stored objects to "+storage)
	// Until then a client can still put the old version into an object's managedFields.
	if u.unserve, err = addStage("stop serving "+removed, bridge(u.installed, u.final, storage, servedAfterMigration)); err != nil {
		return err
	}
	u.last = &stage{description: "remove " + removed, crd: u.final}
	u.Steps = append(u.Steps, u.last.description)
	return nil
}

func hasSameSpec(a, b *writer.CRD) bool {
	return equality.Semantic.DeepEqual(a.Definition().Spec, b.Definition().Spec)
}

// isInPlace reports whether applying the desired CRD would change nothing.
func isInPlace(desired, installed *writer.CRD) bool {
	changes := jsonvalue.Changes(desired.Manifest["metadata"], installed.Manifest["metadata"])
	return hasSameSpec(desired, installed) && !slices.ContainsFunc(changes, func(c jsonvalue.Change) bool { return !c.Added })
}
