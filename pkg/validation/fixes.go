package validation

import (
	"fmt"
	"slices"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/patch"
	"github.com/crdguard/crdguard/internal/core/pattern"
	"github.com/crdguard/crdguard/internal/core/schema"
)

// proposeSpelling renames a key to the one that was most likely meant, unless that is there too.
func proposeSpelling(f pass.Fault) []patch.Proposal {
	holder, key := f.At[:len(f.At)-1], f.At[len(f.At)-1]
	meant := closest(key, keysAt(holder))
	if _, taken := holder.Key(meant).Get(f.Manifest); meant == "" || taken {
		return nil
	}
	return []patch.Proposal{{
		Description: fmt.Sprintf("rename %s to %s", key, meant),
		Edits:       []patch.Edit{{Op: patch.Remove, At: f.At}, {At: holder.Key(meant), Value: f.Value()}},
		Otherwise:   "remove the key, or correct it together with what it conflicts with",
	}}
}

// proposeMovingToItems moves the keyword at the finding's place from a list or map to the values in it.
func proposeMovingToItems(f pass.Fault) []patch.Proposal {
	keyword, item := f.At[len(f.At)-1], innermostElement(f.Node)
	listed, _ := f.Value().([]any)
	fitsTheList := func(value any) bool {
		_, isList := value.([]any)
		_, isMap := value.(map[string]any)
		return isList || isMap
	}
	if item == f.Node || slices.ContainsFunc(listed, fitsTheList) {
		return nil
	}
	to := f.In.NodeAt(item).Key(keyword)
	if _, taken := to.Get(f.Manifest); taken {
		return nil
	}
	proposal := patch.Proposal{
		Description: fmt.Sprintf("move the %s to the schema of %s", keyword, item.Field()),
		Edits:       []patch.Edit{{Op: patch.Remove, At: f.At}, {At: to, Value: f.Value()}},
		Otherwise:   "remove the " + keyword,
	}
	if item == f.Node.Item {
		proposal.Hint = "+" + patch.ForItems(patch.MarkerNames(keyword)[0])
	}
	return []patch.Proposal{proposal}
}

func innermostElement(n *schema.Node) *schema.Node {
	for n.Element() != nil {
		n = n.Element()
	}
	return n
}

// proposePattern replaces a pattern with the one that was most likely meant.
func proposePattern(find func(source string) (pattern.Mistake, bool)) func(pass.Fault) []patch.Proposal {
	return func(f pass.Fault) []patch.Proposal {
		source, _ := f.Value().(string)
		mistake, found := find(source)
		if !found {
			return nil
		}
		return []patch.Proposal{{
			Description: "change the pattern to " + mistake.Meant,
			Edits:       []patch.Edit{{At: f.At, Value: mistake.Meant}},
			Otherwise:   "rewrite the pattern",
		}}
	}
}
