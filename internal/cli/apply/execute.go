package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/migrate"
	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/tally"
	"github.com/crdguard/crdguard/pkg/check"
)

// Result says how an execution ended.
type Result string

// The results.
const (
	// Applied means that every CRD is as its manifest says.
	Applied Result = "applied"
	// PutBack means that a step failed, and that every updated CRD is as it was.
	PutBack Result = "put-back"
	// Unfinished means that a step failed, and that the same command goes on from there.
	Unfinished Result = "unfinished"
)

// errStopped ends an execution whose findings say why.
var errStopped = errors.New("a step was refused")

// Execute carries out a plan that refuses nothing, after SaveAffected. What is refused on the way is added
// to the findings. The error is for a cluster that gave no answer.
func (p *Plan) Execute(ctx context.Context) (Result, error) {
	p.takeFingerprints(ctx)
	migrations, err := p.prepareMigrations(ctx)
	hasRewritten := false
	for _, u := range p.Upgrades {
		if m := migrations[u]; m != nil && (err == nil || hasRewritten && errors.Is(err, errStopped)) {
			rewritten, failure := p.migrate(ctx, u, m)
			hasRewritten = hasRewritten || rewritten > 0
			if failure != nil {
				err = failure
			}
		}
	}
	if err == nil {
		err = p.finish(ctx)
	}

	result := Unfinished
	switch {
	case err == nil:
		return Applied, nil
	case !hasRewritten && p.putBack(ctx):
		result = PutBack
	}
	if errors.Is(err, errStopped) {
		err = nil
	}
	return result, err
}

// prepareMigrations makes the writes that come before any rewrite, and surveys the objects under the moved storage.
func (p *Plan) prepareMigrations(ctx context.Context) (map[*Upgrade]*migrate.Migration, error) {
	updates := p.withAction(Update)
	if err := p.writeRound(ctx, updates, func(u *Upgrade) *stage { return u.first }); err != nil {
		return nil, err
	}
	if err := settleIf(ctx, updates, func(u *Upgrade) bool { return u.first != nil && u.move != nil }); err != nil {
		return nil, err
	}
	if err := p.writeRound(ctx, updates, func(u *Upgrade) *stage { return u.move }); err != nil {
		return nil, err
	}
	if err := settleIf(ctx, updates, func(u *Upgrade) bool { return u.migrates || u.triesWebhook }); err != nil {
		return nil, err
	}

	migrations := map[*Upgrade]*migrate.Migration{}
	for _, u := range updates {
		if !u.migrates && !u.triesWebhook {
			continue
		}
		m, err := p.survey(ctx, u)
		if err != nil {
			return nil, u.stop("check the stored objects", err)
		}
		if u.migrates {
			migrations[u] = m
		}
	}
	// A new CRD cannot be taken back, so those come last.
	return migrations, p.writeRound(ctx, p.withAction(Create), func(u *Upgrade) *stage { return u.first })
}

func settleIf(ctx context.Context, upgrades []*Upgrade, isNeeded func(*Upgrade) bool) error {
	if !slices.ContainsFunc(upgrades, isNeeded) {
		return nil
	}
	return writer.Settle(ctx)
}

// writeRound makes one stage of each upgrade that has it, and stops at the first failure.
func (p *Plan) writeRound(ctx context.Context, upgrades []*Upgrade, pick func(*Upgrade) *stage) error {
	for _, u := range upgrades {
		if s := pick(u); s != nil {
			if err := p.commit(ctx, u, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// commit writes a stage and waits until it is served.
func (p *Plan) commit(ctx context.Context, u *Upgrade, s *stage) error {
	p.options.Progress(u.CRD + ": " + s.description)
	err := p.writeStage(ctx, u, s, writer.Persist)
	if err == nil {
		err = p.options.Client.AwaitServed(ctx, u.CRD)
	}
	if err == nil {
		err = p.tidy(ctx, u, s.crd == u.final && !u.triesWebhook)
	}
	if err != nil {
		return u.stop(s.description, err)
	}
	p.options.Log(fmt.Sprintf("%s: %s: done", u.CRD, s.description))
	return nil
}

// stop returns the error that ends an execution at a step.
func (u *Upgrade) stop(step string, err error) error {
	if errors.Is(err, errStopped) {
		return err
	}
	if err := u.report(step, err); err != nil {
		return fmt.Errorf("%s: %s: %w", u.CRD, step, err)
	}
	return errStopped
}

func (p *Plan) survey(ctx context.Context, u *Upgrade) (*migrate.Migration, error) {
	// After an interruption, the write that moved storage may not have been waited for.
	if err := p.options.Client.AwaitServed(ctx, u.CRD); err != nil {
		return nil, err
	}
	m := p.options.NewMigration(u.current, u.removes)
	survey, err := m.Survey(ctx)
	if err != nil {
		return nil, err
	}
	p.acceptLosses(u, survey)
	if !u.migrates {
		// Nothing is rewritten, so only what the webhook does to the next write matters.
		survey.KeepWebhookFaults()
	}
	u.addNew(survey.Findings())
	switch {
	case !survey.Passed():
		return nil, errStopped
	case p.options.BackupDir != "":
		return m, p.options.Backup().SaveLosses(ctx, u.current, survey)
	case u.losesByToken:
		return nil, migrate.ErrNoBackup
	}
	return m, nil
}

// addNew adds the findings of a survey, but for the warnings about fields that the plan has spoken of.
func (u *Upgrade) addNew(findings []check.Finding) {
	for _, f := range findings {
		isSaid := slices.ContainsFunc(u.Findings, func(said check.Finding) bool { return said.Check == f.Check && said.Field == f.Field })
		if f.Severity == check.Error || !isSaid {
			u.Findings = append(u.Findings, f)
		}
	}
}

// migrate rewrites the objects, and then takes the removed versions out of the CRD.
func (p *Plan) migrate(ctx context.Context, u *Upgrade, m *migrate.Migration) (rewritten int, _ error) {
	const step = "migrate"
	rewrite := func(m *migrate.Migration) error {
		result, err := m.Rewrite(ctx, nil, writer.Persist)
		rewritten += result.Rewritten()
		u.Findings = append(u.Findings, result.Findings()...)
		if err == nil && !result.IsComplete() {
			return errStopped
		}
		return err
	}
	if err := rewrite(m); err != nil {
		return rewritten, u.stop(step, err)
	}
	if err := m.Trim(ctx, writer.Persist); err != nil {
		return rewritten, u.stop(step, err)
	}
	u.current = m.CRD
	p.options.Log(fmt.Sprintf("%s: migrated %s", u.CRD, tally.Stored(rewritten)))

	if u.unserve != nil {
		if err := p.commit(ctx, u, u.unserve); err != nil {
			return rewritten, err
		}
		if err := writer.Settle(ctx); err != nil {
			return rewritten, err
		}
		if err := rewrite(p.options.NewMigration(u.current, u.removes)); err != nil {
			return rewritten, u.stop(step, err)
		}
	}
	return rewritten, p.commit(ctx, u, u.last)
}

// finish clears what this run, or an interrupted one, has left on the CRDs that need no further write.
func (p *Plan) finish(ctx context.Context) error {
	for _, u := range p.Upgrades {
		if u.mayBeWritten && !u.triesWebhook {
			continue
		}
		err := p.options.Client.AwaitServed(ctx, u.CRD)
		if err == nil {
			err = p.tidy(ctx, u, true)
		}
		if err != nil {
			return u.stop("finish", err)
		}
	}
	return nil
}
