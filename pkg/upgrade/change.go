package upgrade

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/check"
)

// effect is a set of the things that a change may do to a stored object.
type effect uint8

const (
	drops effect = 1 << iota
	invalidates
	// fills is the effect of a default. It is no harm by itself.
	fills
)

// change is one difference between two CRDs that is not safe.
type change struct {
	// unharmed is the check that reports the change if no stored object is harmed.
	unharmed *pass.Check
	effect   effect
	sentence string
	// detail tells the change from others of the same sentence, in which long values are cut.
	detail string

	version  string
	field    string
	at       fieldpath.Pointer
	inStatus bool
	keyword  string
	rule     *schema.Rule
}

func (c *change) finding(kind *pass.Check, name string) check.Finding {
	f := kind.New(c.sentence)
	f.CRD, f.Version, f.Field, f.At, f.Cause = name, c.version, c.field, c.at, c.sentence+c.detail
	return f
}

// pair is an old version and the new one that its objects will meet.
type pair struct {
	old, next *schema.Version
	// onlyDrops is set if objects are only pruned by next, and not validated.
	onlyDrops bool
	changes   []*change
}

// add records a change at a field of either schema.
func (p *pair) add(n *schema.Node, keyword string, e effect, format string, args ...any) *change {
	c := &change{
		unharmed: Breaking, effect: e, sentence: n.Label() + " " + fmt.Sprintf(format, args...),
		version: p.next.Name, field: n.Field(), inStatus: n.InStatus(), keyword: keyword,
	}
	// What is gone has no place in the new manifest, so its nearest ancestor stands for it.
	holder := n.Nearest(func(m *schema.Node) bool { return p.next.Root().Counterpart(m) != nil })
	if c.at = p.next.NodeAt(p.next.Root().Counterpart(holder)); holder == n && keyword != "" {
		c.at = c.at.Key(keyword)
	}
	if p.onlyDrops {
		c.effect &= drops
	}
	if p.old.Name != p.next.Name {
		c.sentence += fmt.Sprintf(" as storage moves from %s to %s", p.old.Name, p.next.Name)
	}
	if !p.onlyDrops || c.effect != 0 {
		p.changes = append(p.changes, c)
	}
	return c
}
