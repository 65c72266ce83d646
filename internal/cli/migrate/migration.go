// Package migrate rewrites a CRD's stored objects in its storage version.
//
// A Migration has three steps: Survey finds what a rewrite would lose, Rewrite stores the objects again, and
// Trim takes the other versions out of status.storedVersions. Each can be interrupted and repeated.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/retry"

	"github.com/crdguard/crdguard/internal/cli/writer"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/tally"
)

const (
	// concurrentWrites hides the latency of etcd and of webhooks, and is a small share of an API server's seats.
	concurrentWrites = 16
	// recheckInterval is how often a pass over the objects makes sure that the CRD has not changed.
	recheckInterval = 2 * time.Second
)

// ErrCRDChanged ends a migration whose survey no longer holds.
var ErrCRDChanged = errors.New("someone else changed the CRD meanwhile")

// Migration is the work on one CRD.
type Migration struct {
	Client *writer.Client
	// CRD is the installed CRD, as it was last read.
	CRD      *writer.CRD
	Outgoing Outgoing
	// Progress is given a line after each object, from several goroutines.
	Progress func(line string)
}

// HasOldVersions reports whether objects may be stored in a version other than the storage version.
func (m *Migration) HasOldVersions() bool {
	return !slices.Equal(m.CRD.StoredVersions(), []string{m.CRD.Schema().Storage().Name})
}

func (m *Migration) managers() Managers {
	return Managers{Storage: m.CRD.Schema().Storage(), Outgoing: m.Outgoing}
}

// writeVersion returns a served version through which a write keeps all that the storage version holds, or nil.
func (m *Migration) writeVersion() *schema.Version {
	c := m.CRD.Schema()
	for _, v := range c.Served() {
		if v.Storage || !c.ConvertsByWebhook() && v.SharesSchema(c.Storage()) {
			return v
		}
	}
	return nil
}

// eachObject lists the objects through a version, calls visit for several at a time, and returns their number.
func (m *Migration) eachObject(ctx context.Context, through *schema.Version, activity string, visit func(context.Context, *writer.Object) error) (int, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentWrites + 1)
	var visited atomic.Int64
	name := m.CRD.Name()
	group.Go(func() error {
		checked := time.Now()
		for object, err := range m.Client.Objects(ctx, m.CRD, through.Name) {
			if err != nil {
				return &listError{err}
			}
			if time.Since(checked) > recheckInterval {
				if err := m.recheckCRD(ctx); err != nil {
					return err
				}
				checked = time.Now()
			}
			group.Go(func() error {
				if err := visit(ctx, object); err != nil {
					return fmt.Errorf("%s of %s: %w", writer.NameOf(object), name, err)
				}
				m.Progress(fmt.Sprintf("%s: %s, %s so far", name, activity, tally.Stored(int(visited.Add(1)))))
				return nil
			})
		}
		return nil
	})
	err := group.Wait()
	return int(visited.Load()), err
}

type listError struct{ error }

func (e *listError) Unwrap() error { return e.error }

// recheckCRD reads the CRD again, and returns ErrCRDChanged unless it is certain that storage has not moved.
// After two changes it could have moved away and back.
func (m *Migration) recheckCRD(ctx context.Context) error {
	current, err := m.Client.Installed(ctx, m.CRD.Name())
	if err != nil {
		return err
	}
	changes := current.Definition().Generation - m.CRD.Definition().Generation
	if changes > 1 || !current.IsLike(m.CRD) {
		return ErrCRDChanged
	}
	m.CRD = current
	return nil
}

// Trim leaves only the storage version in status.storedVersions. It may follow only a Rewrite that left
// no object alone. As a dry run it shows whether the user may do that.
func (m *Migration) Trim(ctx context.Context, mode writer.Mode) error {
	if !m.HasOldVersions() {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := m.recheckCRD(ctx); err != nil {
			return err
		}
		trimmed, err := m.Client.SetStoredVersions(ctx, m.CRD, []string{m.CRD.Schema().Storage().Name}, mode)
		if err != nil {
			return fmt.Errorf("trim status.storedVersions: %w", err)
		}
		if mode == writer.Persist {
			m.CRD = trimmed
		}
		return nil
	})
}
