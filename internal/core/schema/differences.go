package schema

// Behavior is something that the API server does from one release on. Its value is that release's minor number.
type Behavior uint

// Every difference between releases that is modelled by hand. docs/releases.md describes them for users.
// Which CEL libraries and formats a release offers is left to upstream's own tables, by Release.Compatibility.
const (
	// Validating a CRD.

	// SelectableFields are validated and kept. Before, the API server drops them.
	SelectableFields Behavior = 31
	// CABundleValidation refuses an update that spoils the caBundle of an established CRD.
	CABundleValidation Behavior = 31
	// StoredMessageExpressions may keep using a library that is too new, as stored rules always may.
	StoredMessageExpressions Behavior = 31
	// NameFormatsInDefaults holds a default to k8s-short-name and k8s-long-name, a release before objects are.
	NameFormatsInDefaults Behavior = 34
	// StructuralExamples makes example and externalDocs part of a structural schema, so the root's metadata cannot have them.
	StructuralExamples Behavior = 36

	// Compiling a rule.

	// KeywordFields lets a rule write self.namespace for self.__namespace__. It comes a release late, as libraries do.
	KeywordFields Behavior = 31
	// OptionalListFunctions are first(), last(), optional.unwrap() and unwrapOpt().
	OptionalListFunctions Behavior = 33
	// BacktickFields lets a rule write self.`a-b`.
	BacktickFields Behavior = 37

	// Estimating a rule's cost.

	// CheapLibraryEquality knows the cost of == on quantities, URLs and addresses. Before, it is beyond any budget.
	CheapLibraryEquality Behavior = 32
	// SizesThroughWrappers knows the size of an optional number or boolean, and of a value in dyn() or optMap().
	SizesThroughWrappers Behavior = 33
	// IntOrStringMaxLength bounds an int-or-string by its maxLength. Before, it is as long as a request.
	IntOrStringMaxLength Behavior = 34
	// NameMaxLength bounds metadata.name and generateName by 253. Before, they are as long as a request.
	NameMaxLength Behavior = 37
	// GlobalMatchesCost prices matches(s, re) like s.matches(re), also when it runs. Before, it costs 1.
	GlobalMatchesCost Behavior = 37

	// Validating an object.

	// IndexOfPastEnd lets indexOf() and lastIndexOf() start past a string's end, as on an empty one. Before, the rule fails.
	IndexOfPastEnd Behavior = 32
	// StatusRatcheting forgives unchanged values in a write through the status subresource.
	StatusRatcheting Behavior = 33
	// LastIndexOfInEmpty lets lastIndexOf() search an empty string. Before, the rule fails.
	LastIndexOfInEmpty Behavior = 34
	// NumberRanges holds numbers, and their bounds, to the range of their type and format.
	NumberRanges Behavior = 36
	// AffixCostByArgument prices a run of startsWith() and endsWith() by the argument. Before, by the whole string.
	AffixCostByArgument Behavior = 37

	// Wording the refusal of an object.

	// StatusPathPrefix starts the paths in the refusal of a status write with "status".
	StatusPathPrefix Behavior = 31
	// TooLongInBytes says "may not be more than 3 bytes" for "may not be longer than 3".
	TooLongInBytes Behavior = 32
	// SingularUnits says "1 item" and "1 byte" for "1 items" and "1 bytes".
	SingularUnits Behavior = 34
	// ValuesAsJSON shows a list, an object and null as JSON. Before, in Go's syntax.
	ValuesAsJSON Behavior = 34
	// BareRequired says no more than "Required value" of an embedded resource without apiVersion or kind.
	BareRequired Behavior = 34
	// RuleShowsValue shows the scalar that broke a rule. Before, the name of its type.
	RuleShowsValue Behavior = 35
)

// Since returns the first release that has the behaviour.
func (b Behavior) Since() Release { return Release(b) }

// Has reports whether a server of the release has a behaviour. The code of its program decides, whatever release it emulates.
func (r Release) Has(b Behavior) bool { return r.AtLeast(b.Since()) }
