package upgrade

import (
	"fmt"
	"strings"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/check"
)

// managerCount counts the objects whose managedFields name a version that an update removes.
type managerCount struct {
	removed   map[string]*change
	byVersion map[string]*objectCount
	checked   int
}

func (m *managerCount) add(object map[string]any) {
	m.checked++
	value, _ := fieldpath.Pointer{"metadata", "managedFields"}.Get(object)
	entries, _ := value.([]any)
	for _, entry := range entries {
		value, _ = fieldpath.Pointer{"apiVersion"}.Get(entry)
		apiVersion, _ := value.(string)
		if _, version, _ := strings.Cut(apiVersion, "/"); m.removed[version] != nil {
			if m.byVersion[version] == nil {
				m.byVersion[version] = &objectCount{}
			}
			m.byVersion[version].add(object)
		}
	}
}

// complete adds the count to the finding about a removed version.
func (m *managerCount) complete(c *change, f check.Finding) check.Finding {
	if count := m.byVersion[c.version]; count != nil && c == m.removed[c.version] {
		f.Message += fmt.Sprintf(": server-side apply would fail on %s, whose managedFields name it", count.of(m.checked))
		f.Field, f.Affected = "metadata.managedFields", count.affected(m.checked)
		f.Help = "keep the version with served: false, or apply those objects through another version first"
	}
	return f
}
