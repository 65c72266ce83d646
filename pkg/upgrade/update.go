package upgrade

import (
	"context"
	"errors"

	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/token"
	"github.com/crdguard/crdguard/pkg/crd"
)

// update is the review of one update: its changes, and how far the stored objects were replayed.
type update struct {
	Options
	old, next *crd.CRD

	replay *replay.Replay
	// lists holds the list for each of the replay's Listings.
	lists []*listing
	// webhookErr says why the conversion webhook gave no answer.
	webhookErr error
}

func reviewUpdate(ctx context.Context, old, next *crd.CRD, o Options) Report {
	changes := schemadiff.Compare(ctx, schema.Of(old), schema.Of(next))
	report := Report{Subject: token.ForUpdate(schema.Of(old), schema.Of(next), changes), Incomplete: ctx.Err() != nil}

	u := &update{Options: o, old: old, next: next}
	err := u.run(ctx, changes, replay.Options{Converter: o.Cluster.Converter, AllNames: o.AllAffected})
	if err != nil {
		// The cluster can still show what its webhook makes of the versions that it has.
		_ = u.run(ctx, changes, replay.Options{AllNames: o.AllAffected})
		if !errors.Is(err, errors.ErrUnsupported) {
			u.webhookErr = err
		}
	}
	report.ObjectsTried = u.tried()
	u.describe(&report)
	return report
}

// run replays the stored objects. The error is that of a conversion webhook that it called.
func (u *update) run(ctx context.Context, changes []schemadiff.Change, options replay.Options) error {
	u.replay, u.lists = replay.New(schema.Of(u.old), schema.Of(u.next), changes, options), nil
	for _, planned := range u.replay.Listings {
		list := &listing{store: u.Cluster.Objects, crd: u.old, version: planned.Version}
		u.lists = append(u.lists, list)
		if err := u.replayList(ctx, planned, list); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) replayList(ctx context.Context, planned *replay.Listing, list *listing) error {
	var followers []*follower
	for _, v := range planned.Beside {
		f := follow(ctx, &listing{store: u.Cluster.Objects, crd: u.old, version: v})
		defer f.stop()
		followers = append(followers, f)
	}
	for object := range list.objects(ctx) {
		var beside []map[string]any
		for _, f := range followers {
			beside = append(beside, f.find(object))
			if f.list.err != nil && !schema.Of(u.old).ConvertsByWebhook() {
				list.err = f.list.err // A part of each object is out of sight.
				return nil
			}
		}
		err := planned.Try(ctx, object, beside)
		if ctx.Err() != nil {
			list.err = ctx.Err()
			break
		}
		if err != nil {
			return err
		}
	}
	if len(followers) > 0 && schema.Of(u.old).ConvertsByWebhook() {
		u.noteSilentWebhook(list)
		u.noteSilentWebhook(followers[0].list)
	}
	return nil
}

// noteSilentWebhook records a list that failed where a conversion webhook has to answer for it. A list that
// ran out of time after some objects shows that the webhook does answer.
func (u *update) noteSilentWebhook(l *listing) {
	switch {
	case l.err == nil, errors.Is(l.err, errNoStore), errors.Is(l.err, errors.ErrUnsupported):
	case isTimeout(l.err) && l.read > 0:
	default:
		u.webhookErr = l.err
	}
}

func (u *update) tried() (most int) {
	for _, list := range u.lists {
		most = max(most, list.read)
	}
	return most
}

// unfinished returns a list that would test a change and that ended early, or nil.
func (u *update) unfinished(c *replay.Change) *listing {
	for i, list := range u.lists {
		if list.err != nil && u.replay.Listings[i].SpeaksFor(c) {
			return list
		}
	}
	return nil
}
