package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/pkg/engine"
)

// Options are those that the commands migrate and apply share.
type Options struct {
	Client *writer.Client
	Mode   writer.Mode
	// Accept holds the user's tokens.
	Accept []string
	// BackupDir is where objects are saved before an accepted loss. It may be empty.
	BackupDir string
	// Log is told of each step that is done, and Progress of how far the current one is.
	Log, Progress func(line string)
}

// Backup returns the backup in BackupDir.
func (o Options) Backup() Backup { return Backup{Client: o.Client, Dir: o.BackupDir, Log: o.Log} }

// NewMigration returns the work on one installed CRD.
func (o Options) NewMigration(c *writer.CRD, outgoing Outgoing) *Migration {
	return &Migration{Client: o.Client, CRD: c, Outgoing: outgoing, Progress: o.Progress}
}

// Outcome is what became of one CRD, or in a dry run what would.
type Outcome struct {
	CRD            string `json:"crd"`
	StorageVersion string `json:"storageVersion"`
	Objects        int    `json:"objects"`
	Rewritten      int    `json:"rewritten"`
	LeftAlone      int    `json:"leftAlone"`
	// Trimmed holds the versions that left status.storedVersions.
	Trimmed  []string `json:"trimmed,omitempty"`
	Finished bool     `json:"finished"`

	Findings []check.Finding `json:"-"`
}

// Sentence says the outcome in one line.
func (o *Outcome) Sentence(mode writer.Mode) string {
	rewrote, left, trimmed := "rewrote", "left", "took"
	if mode == writer.DryRun {
		rewrote, left, trimmed = "would rewrite", "would leave", "would take"
	}
	clauses := []string{fmt.Sprintf("%s %d of %s in %s", rewrote, o.Rewritten, tally.Stored(o.Objects), o.StorageVersion)}
	if o.LeftAlone > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %d alone", left, o.LeftAlone))
	}
	if len(o.Trimmed) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %s out of status.storedVersions", trimmed, text.List(o.Trimmed)))
	}
	if !o.Finished {
		clauses = append(clauses, "not finished")
	}
	return o.CRD + ": " + strings.Join(clauses, "; ")
}

// Run migrates the named CRDs, or with no names all that need it. It returns the outcomes up to an error too.
func Run(ctx context.Context, o Options, names []string) ([]*Outcome, error) {
	isNamed := len(names) > 0
	if isNamed {
		// A wrong name stops the command before anything is written.
		for _, name := range names {
			if _, err := o.Client.Installed(ctx, name); err != nil {
				return nil, err
			}
		}
	} else {
		var err error
		if names, err = o.Client.CRDNames(ctx); err != nil {
			return nil, err
		}
	}

	outcomes := []*Outcome{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		installed, err := o.Client.Installed(ctx, name)
		if apierrors.IsNotFound(err) && !isNamed {
			continue
		}
		if err != nil {
			return outcomes, err
		}
		outcome, err := o.migrate(ctx, installed, isNamed)
		if outcome != nil {
			outcomes = append(outcomes, outcome)
		}
		if err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

// migrate returns no outcome for a CRD that was not named and needs nothing.
func (o Options) migrate(ctx context.Context, installed *writer.CRD, isNamed bool) (*Outcome, error) {
	m := o.NewMigration(installed, Superseded(installed))
	outcome := &Outcome{CRD: installed.Name(), StorageVersion: installed.Schema().Storage().Name}
	isOnlyLookedAt := !isNamed && !m.HasOldVersions()
	if isOnlyLookedAt {
		if m.writeVersion() == nil {
			return nil, nil
		}
		m.Outgoing = Unserved(installed)
	}

	err := o.runSteps(ctx, m, outcome)
	switch {
	case isOnlyLookedAt && apierrors.IsForbidden(err):
		f := engine.ObjectsUnread.New("the managedFields of the stored objects were not checked: " + text.OneLine(err.Error()))
		f.CRD, f.Severity = installed.Name(), check.Warning
		outcome.Findings, outcome.Finished = append(outcome.Findings, f), true
	case errors.Is(err, ErrCRDChanged) || writer.IsRefusal(err):
		outcome.Findings = append(outcome.Findings, Unfinished(installed.Name(), err))
	case err != nil:
		return outcome, err
	case isOnlyLookedAt && outcome.Rewritten == 0 && len(outcome.Findings) == 0:
		return nil, nil
	}
	return outcome, nil
}

func (o Options) runSteps(ctx context.Context, m *Migration, outcome *Outcome) error {
	oldVersions := slices.DeleteFunc(slices.Clone(m.CRD.StoredVersions()), func(name string) bool { return name == outcome.StorageVersion })
	if m.HasOldVersions() {
		o.Log(fmt.Sprintf("%s: migrating from %s to %s", outcome.CRD, text.List(oldVersions), outcome.StorageVersion))
		// Storage may have moved a moment ago, and a write that still went to the old version would be stranded.
		if err := o.Client.AwaitServed(ctx, outcome.CRD); err != nil {
			return err
		}
		if err := writer.Settle(ctx); err != nil {
			return err
		}
	}

	survey, err := m.Survey(ctx)
	if err != nil {
		return err
	}
	isAccepted := survey.AcceptTokens(o.Accept)
	outcome.Findings = survey.Findings()
	if survey.StopsAll() {
		outcome.Objects, outcome.LeftAlone = survey.Objects, survey.Objects
		return nil
	}
	if isAccepted && o.Mode == writer.Persist {
		if o.BackupDir == "" {
			return ErrNoBackup
		}
		if err := o.Backup().SaveLosses(ctx, m.CRD, survey); err != nil {
			return err
		}
	}

	rewrite, err := m.Rewrite(ctx, survey.AtRisk(), o.Mode)
	outcome.Objects, outcome.Rewritten, outcome.LeftAlone = rewrite.Objects, rewrite.Rewritten(), rewrite.LeftAlone()
	outcome.Findings = append(outcome.Findings, rewrite.Findings()...)
	if err != nil || !rewrite.IsComplete() {
		return err
	}
	if err := m.Trim(ctx, o.Mode); err != nil {
		return err
	}
	outcome.Trimmed, outcome.Finished = oldVersions, rewrite.Passed()
	return nil
}
