package upgrade

import (
	"fmt"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/internal/core/replay"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/schemadiff"
	"github.com/crdguard/crdguard/internal/core/token"
)

// outcomes says which check reports each outcome, and what kind of harm a token must cover for it.
var outcomes = map[replay.Outcome]struct {
	check *pass.Check
	kind  token.Kind
}{
	replay.GetsDefault:        {defaultChanged, token.Other},
	replay.ApplyFails:         {clientsBroken, token.Other},
	replay.FailsInNewVersion:  {objectInvalid, token.Other},
	replay.InvalidAlready:     {objectInvalid, token.Other},
	replay.InvalidIfDefaulted: {objectInvalid, token.Other},
	replay.InvalidStatus:      {objectInvalid, token.Other},
	replay.LosesLittle:        {dataLost, token.Other},
	replay.Invalid:            {objectInvalid, token.Invalid},
	replay.LosesData:          {dataLost, token.DataLost},
	replay.Stranded:           {versionRemoved, token.Frozen},
	replay.Frozen:             {objectFrozen, token.Frozen},
}

// failures ends a sentence about objects with the operation that fails. It takes the version.
var failures = map[replay.Operation]string{
	replay.Read:          "could not be read through %s",
	replay.Update:        "could not be written through %s, not even to change a label or remove a finalizer",
	replay.UpdateStatus:  "would refuse a change of status through %s",
	replay.ReadScale:     "would have a scale that cannot be read through %s",
	replay.Create:        "could not be created again through %s",
	replay.RestoreStatus: "would refuse the same status again through %s",
}

// consequence ends a sentence about objects with what happens to them. nameField is set if the sentence has not named the field.
func consequence(impact *replay.Impact, nameField bool) string {
	field, at := "data", ""
	if nameField && len(impact.Path) > 0 {
		field, at = impact.Path.String(), " at "+impact.Path.String()
	}
	failure := fmt.Sprintf(failures[impact.Operation], impact.Version)
	switch impact.Outcome {
	case replay.GetsDefault:
		return "would get it"
	case replay.ApplyFails:
		return fmt.Sprintf("would fail server-side apply, having managedFields that name %s", impact.Version)
	case replay.Stranded:
		return "would be left with managedFields that name no other version, and so could not be applied, or even read if still stored in it"
	case replay.LosesLittle:
		return "would lose only status, old defaults or empty values"
	case replay.LosesData:
		if impact.Operation == replay.Read {
			return fmt.Sprintf("would lose %s, which a read through %s would not show", field, impact.Version)
		}
		return fmt.Sprintf("would lose %s with the next write through %s", field, impact.Version)
	case replay.InvalidAlready:
		return fmt.Sprintf("would break one more constraint%s, besides those already broken in %s", at, impact.Version)
	case replay.InvalidIfDefaulted:
		return fmt.Sprintf("would become invalid%s if the value is only a default", at)
	case replay.InvalidStatus:
		return fmt.Sprintf("would have an invalid status in %s, and could still be written", impact.Version)
	case replay.Frozen:
		if nameField && len(impact.Path) > 0 {
			return failure + ", because of " + field
		}
		return failure
	default:
		return fmt.Sprintf("would become invalid%s, and %s", at, failure)
	}
}

// advice says how to make a change without its harm.
func (u *update) advice(c *replay.Change, impact *replay.Impact) string {
	switch {
	case impact.Outcome == replay.GetsDefault:
		return "make sure that the default means what leaving the field out meant"
	case impact.Outcome == replay.LosesLittle:
		return ""
	case impact.Operation == replay.Apply && c.Kind == schemadiff.VersionRemoved:
		return "upgrade with crdguard apply, which migrates the objects first, or keep the version with served: false"
	case impact.Operation == replay.Apply && impact.Keyword == "type":
		return fmt.Sprintf("give %s the type in %s that it has in the served versions", impact.Path, impact.Version)
	case impact.Operation == replay.Apply && impact.Keyword == schema.ListTypeKeyword:
		return fmt.Sprintf("remove the repeated items from %s in those objects first", impact.Path)
	case impact.Operation == replay.Apply:
		return fmt.Sprintf("declare %s in %s too", impact.Path, impact.Version)
	case impact.Outcome == replay.LosesData:
		return adviceOnLoss(c)
	default:
		return u.adviceOnRefusal(c, impact)
	}
}

func adviceOnLoss(c *replay.Change) string {
	switch {
	case c.Kind == schemadiff.Conversion:
		return "keep the conversion webhook, or declare the same fields in every served version"
	case c.Kind != schemadiff.Schema || c.From != "":
		return "declare the field in the versions that stay, or let a conversion webhook keep it"
	default:
		return "keep the field until no object uses it"
	}
}

func (u *update) adviceOnRefusal(c *replay.Change, impact *replay.Impact) string {
	switch {
	case impact.Operation == replay.Read:
		return "keep a version served until the objects are deleted"
	case c.Kind == schemadiff.Subresource:
		return "point the subresource at fields that the stored objects have, with the right type"
	case c.Kind == schemadiff.Default && c.New == nil:
		return "keep the default until crdguard migrate has stored it in every object"
	case c.Kind == schemadiff.Default && impact.Outcome == replay.Frozen:
		return "give the field the same default in every version that objects are stored in, or drop the default"
	case c.Kind == schemadiff.Default:
		return "drop the default and apply it in the controller, or let the constraint allow for it"
	case u.isNewField(impact):
		return "no stored object can have the field yet: give it a default, or allow for its absence until all do"
	case impact.Keyword == "required":
		return "set the field on those objects first, or give it a default"
	case impact.Keyword == "type":
		return "keep the old type, and add a field or a version with the new one"
	case impact.Rule != nil && impact.Outcome == replay.Frozen:
		return "let the rule allow for the objects that exist, such as with has(), or correct those objects first"
	case c.Kind != schemadiff.Schema || c.From != "":
		return fmt.Sprintf("let %s allow what the stored objects hold, or correct those objects first", impact.Version)
	default:
		return "correct those objects first, or keep the old constraint"
	}
}

// isNewField reports whether every served version of the old CRD prunes the field that a harm is at.
func (u *update) isNewField(impact *replay.Impact) bool {
	for _, v := range schema.Of(u.old).Served() {
		holder, undeclared := v.Root().Follow(impact.Path)
		if len(undeclared) == 0 || !holder.Closed() {
			return false
		}
	}
	return true
}
