package upgrade

import (
	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
)

const acceptRemedy = " To go ahead anyway, run the command in the finding's help."

// dataLost reports stored data that the new CRD prunes.
var dataLost = &pass.Check{
	Name:     "upgrade-data-lost",
	Severity: check.Error,
	Summary:  "An update would drop data from stored objects.",
	Explanation: "The field vanishes from reads at once, or is erased by the next write through a version or a storage version " +
		"that lacks it. It is a warning if what is lost is only under status, only old defaults, or only null and empty " +
		"lists or maps.",
	Example: `# Before
zone: {type: string}
size: {type: integer}
---
# After
size: {type: integer}
---
# Stored
spec: {zone: east}`,
	Remedy: "Keep the field until no object uses it." + acceptRemedy,
}

// objectInvalid reports stored objects that the new CRD refuses.
var objectInvalid = &pass.Check{
	Name:     "upgrade-object-invalid",
	Severity: check.Error,
	Summary:  "An update would make stored objects invalid.",
	Explanation: "They could not be restored from a backup and updates near the field would be refused, or their status could not " +
		"be written or their scale read. It is a warning if the object was invalid already, if only its status is invalid" +
		" and every write still works, or if it is refused only through a new version that kubectl does not prefer.",
	Example: `# Before
size: {type: integer, maximum: 100}
---
# After
size: {type: integer, maximum: 32}
---
# Stored
spec: {size: 64}`,
	Remedy: "Keep the old constraint, or correct the objects first. Give a new required field a default." + acceptRemedy,
}

// objectFrozen reports stored objects that the new CRD keeps from being written at all.
var objectFrozen = &pass.Check{
	Name:     "upgrade-object-frozen",
	Severity: check.Error,
	Summary:  "An update would make stored objects unwritable.",
	Explanation: "The API server lets an invalid value stay if an update leaves it alone, but not a rule that fails to " +
		"run, a rule with oldSelf or a constraint at the root. Even removing a finalizer is refused, so the object cannot be deleted.",
	Example: `# Before
zone: {type: string}
---
# After
type: object
properties:
  zone: {type: string}
x-kubernetes-validations:
- rule: self.zone == oldSelf.zone
---
# Stored
spec: {}`,
	Remedy: "Make the rule allow for the objects that exist." + acceptRemedy,
}

// unverified reports breaking changes that could not be tried on all stored objects.
var unverified = &pass.Check{
	Name:     "upgrade-unverified",
	Severity: check.Error,
	Summary:  "An update is breaking, and not all stored objects could be checked.",
	Explanation: "The objects were not supplied, could not be read, or did not all fit in the time, or storage moves while the " +
		"conversion webhook does not answer; the finding says which. It is a warning if the worst outcome would be one, " +
		"or if the schemas prove that no valid object is harmed.",
	Example: `# Before
size: {type: integer, maximum: 100}
---
# After, with no objects supplied
size: {type: integer, maximum: 32}`,
	Remedy: "Run `crdguard diff --cluster`, which has no time limit, or give it --objects." + acceptRemedy,
}

// breaking reports breaking changes that harm no stored object.
var breaking = &pass.Check{
	Name:        "upgrade-breaking",
	Severity:    check.Warning,
	Summary:     "An update is breaking, and harms no stored object.",
	Explanation: "Manifests, backups and other clusters may still hold objects that it would harm.",
	Example: `# Before
mode: {type: string, enum: [Fast, Safe]}
---
# After
mode: {type: string, enum: [Safe]}
---
# Stored
spec: {mode: Safe}`,
	Remedy: "Mention it in the release notes, or make the change in a new version.",
}

// defaultChanged reports defaults that are added, changed or removed.
var defaultChanged = &pass.Check{
	Name:     "upgrade-default-changed",
	Severity: check.Warning,
	Summary:  "An update adds, changes or removes a default.",
	Explanation: "An added default shows on every stored object at once, without a write or a new generation. With a " +
		"changed one, the same manifest gives another value than before, which an immutable field refuses.",
	Example: `# Before
purge: {type: boolean}
---
# After
purge: {type: boolean, default: true}
---
# Stored
spec: {}`,
	Remedy: "Make sure that the default means what leaving the field out meant before.",
}

// versionRemoved reports versions that go away.
var versionRemoved = &pass.Check{
	Name:     "upgrade-version-removed",
	Severity: check.Warning,
	Summary:  "An update removes a version or stops serving it.",
	Explanation: "Manifests and clients of that version stop working. Once it is removed, server-side apply fails on each object " +
		"whose managedFields still name it. It is an error if an object's managedFields name no other version: that " +
		"object may still be stored in it, and the whole kind would then be unreadable.",
	Example: `# Before
versions:
- {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
- {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
# After
versions:
- {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
- {name: v1beta1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
# Stored: no objects`,
	Remedy: "Deprecate the version for a release first, and remove it with `crdguard apply`, which migrates the objects.",
}

// clientsBroken reports changes that leave objects alone and break the programs that use them.
var clientsBroken = &pass.Check{
	Name:     "upgrade-clients-broken",
	Severity: check.Warning,
	Summary:  "An update changes something that clients rely on.",
	Explanation: "A subresource, a name, a selectable field or the conversion webhook goes away or changes, or " +
		"server-side apply merges a field in another way. No stored object changes.",
	Example: `# Before
spec:
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
---
# After
spec:
  names: {kind: Widget, plural: widgets}
---
# Stored: no objects`,
	Remedy: "Update the clients first, or keep what they use.",
}

// storageMoved reports a new storage version.
var storageMoved = &pass.Check{
	Name:     "upgrade-storage-moved",
	Severity: check.Note,
	Summary:  "An update makes another version the storage version.",
	Explanation: "Objects stay in the old version until each is written again, and that version cannot be removed before then. It " +
		"is a warning if a conversion webhook converts the objects and could not be tried on them.",
	Example: `# Before
versions:
- {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
- {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
# After
versions:
- {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
- {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
# Stored: no objects`,
	Remedy: "Run `crdguard migrate` afterwards, or upgrade with `crdguard apply`.",
}

// conversionMissing reports a conversion webhook whose Service does not exist.
var conversionMissing = &pass.Check{
	Name:     "upgrade-conversion-missing",
	Severity: check.Warning,
	Summary:  "The Service of the conversion webhook does not exist.",
	Explanation: "Until it does, objects in another version can be neither read nor deleted. It is only a warning " +
		"because Helm creates the Service after the CRD.",
	Example: `spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: default, name: absent}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}`,
	Remedy: "Deploy the webhook, or correct the Service's name and namespace.",
}

// deleted reports the deletion of a CRD.
var deleted = &pass.Check{
	Name:     "crd-deleted",
	Severity: check.Error,
	Summary:  "A CRD that still has objects is deleted.",
	Explanation: "The API server deletes every object with it, without a warning. In `crdguard diff`, a CRD that the new " +
		"files lack counts as deleted; it is a warning there if it has no objects.",
	Example: `# Before kubectl delete crd, or a chart that drops the CRD
size: {type: integer}
---
# Stored
spec: {size: 3}`,
	Remedy: "Delete the objects first. In a chart, annotate the CRD with helm.sh/resource-policy: keep." + acceptRemedy,
}
