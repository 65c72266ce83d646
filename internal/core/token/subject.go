// Package token makes and checks the tokens with which a user accepts harm to stored objects.
//
// A portable token accepts one set of changes to one CRD, whatever they do, on any cluster and at any time.
// A limited token also holds the harm that its reader was shown and the time at which it lapses.
// Neither is a secret: whoever may update a CRD may accept the harm.
package token

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
)

// Subject is the write that a token is for.
type Subject struct {
	// portable is the same from files as from any cluster, and local adds what belongs to one cluster.
	portable, local string
}

// ForUpdate returns the subject of an update. It holds every change that a stored object can notice, and
// not only those that did harm, since other objects would be harmed by others.
func ForUpdate(old, next *schema.CRD, changes []schemadiff.Change) Subject {
	portable := []any{"update", next.Name(), storageName(old), storageName(next)}
	var local []any
	for _, c := range changes {
		data := []any{c.Version, c.Path, c.Keyword, c.Old, c.New}
		if c.From == "" && c.Kind != schemadiff.Clients {
			portable = append(portable, data)
		}
		local = append(local, c.From, data)
	}
	return Subject{portable: Digest(portable...), local: Digest(local...)}
}

// ForDeletion returns the subject of a deletion. The UID keeps a limited token from a later CRD of the same name.
func ForDeletion(old *schema.CRD) Subject {
	return Subject{portable: Digest("delete", old.Name()), local: string(old.Definition.UID)}
}

func storageName(c *schema.CRD) string {
	if c.Storage() == nil {
		return ""
	}
	return c.Storage().Name
}

// Digest stands for some JSON values in 16 hexadecimal digits.
func Digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // Decoded JSON always encodes.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
