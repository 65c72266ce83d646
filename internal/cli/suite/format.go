package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/internal/core/text"
)

// caseKeys are the keys that a case of each list may have.
var caseKeys = map[List][]string{
	OnCreate: {"name", "initial", "expected", "expectedError"},
	OnUpdate: {"name", "initialCRDPatches", "initial", "updated", "expected", "expectedError", "expectedStatusError"},
}

// suiteReader reads the cases of a suite whose CRD is known.
type suiteReader struct {
	*reader
	suite *Suite
	// version is for the objects that name none. It is nil if the suite names none and the CRD serves several.
	version *schema.Version
}

func (r *reader) readSuite(document map[string]any) error {
	nameAt := fieldpath.Pointer{"crdName"}
	crdName, _ := document["crdName"].(string)
	if crdName == "" {
		r.refuse(nameAt, "the suite has no crdName", "give the CRD's metadata.name, such as widgets.example.com")
		return nil
	}
	found, err := r.crds.named(crdName, r.part.File().Name)
	if err != nil {
		return err
	}
	if found == nil {
		r.refuse(nameAt, "no CRD is named "+text.Show(crdName), supplyCRD)
		return nil
	}
	c := r.decoded(found, nameAt)
	if c == nil {
		return nil
	}

	s := suiteReader{reader: r, suite: &Suite{Name: cmp.Or(nameIn(document), crdName), CRD: c, Origin: r.part.Origin()}}
	if served := c.Schema.Served(); len(served) == 1 {
		s.version = served[0]
	}
	if name := r.stringAt(document, fieldpath.Pointer{"version"}); name != "" {
		s.version = c.Schema.Version(name)
		if s.version == nil {
			r.refuse(fieldpath.Pointer{"version"}, fmt.Sprintf("%s has no version %s", crdName, text.Show(name)), "")
			return nil
		}
	}
	s.readLists(document["tests"])
	r.found.Suites = append(r.found.Suites, s.suite)
	return nil
}

func nameIn(fields map[string]any) string {
	if fields["name"] == nil {
		return ""
	}
	return fmt.Sprint(fields["name"])
}

func (r suiteReader) readLists(tests any) {
	at := fieldpath.Pointer{"tests"}
	lists, isMap := tests.(map[string]any)
	if !isMap {
		r.refuse(at, "the suite has no tests", "put the cases in the lists tests.onCreate and tests.onUpdate")
		return
	}
	r.refuseUnknownKeys(lists, at, "tests", []string{string(OnCreate), string(OnUpdate)})
	for _, list := range []List{OnCreate, OnUpdate} {
		for i, item := range r.listAt(lists, at.Key(string(list))) {
			r.readCase(item, &Case{Suite: r.suite, List: list, Name: "case " + strconv.Itoa(i+1), At: at.Key(string(list)).Index(i)})
		}
	}
}

// readCase fills in a case, and adds it to the suite if it can be run.
func (r suiteReader) readCase(item any, c *Case) {
	fields, isMap := item.(map[string]any)
	if !isMap {
		r.refuse(c.At, "a case must be a mapping", "")
		return
	}
	earlier := len(r.mistakes)
	sound := func() bool {
		return !slices.ContainsFunc(r.mistakes[earlier:], func(m mistake) bool { return !m.problem.Tolerated })
	}
	r.refuseUnknownKeys(fields, c.At, "a case of "+string(c.List), caseKeys[c.List])
	c.Name = cmp.Or(nameIn(fields), c.Name)
	c.ExpectedError = r.stringAt(fields, c.At.Key("expectedError"))
	c.ExpectedStatusError = r.stringAt(fields, c.At.Key("expectedStatusError"))
	c.Initial = r.objectAt(fields, c.At.Key("initial"))
	c.Updated = r.objectAt(fields, c.At.Key("updated"))
	if c.ExpectedError == "" {
		c.Expected = r.objectAt(fields, c.At.Key("expected"))
	}
	if patch := r.listAt(fields, c.At.Key("initialCRDPatches")); len(patch) > 0 {
		var err error
		c.InitialCRD, err = r.suite.CRD.withPatch(patch)
		if err != nil {
			r.refuse(c.At.Key("initialCRDPatches"), "the JSON patch cannot be applied to the CRD: "+err.Error(), "")
		}
	}
	if !sound() {
		return
	}

	r.requireObject(c.Initial, cmp.Or(c.InitialCRD, r.suite.CRD), c.At, "initial")
	if c.List == OnUpdate {
		r.requireObject(c.Updated, r.suite.CRD, c.At, "updated")
	}
	// The runner of openshift/api passes such a case, so suites in use may have one.
	if c.ExpectedStatusError != "" && c.Updated["status"] == nil && c.Expected != nil {
		c.ExpectedStatusError = ""
		at := c.At.Key("expectedStatusError")
		problem := &manifest.Problem{Tag: "suite", Key: at.String(), Message: "expectedStatusError is not tested, since updated has no status", Tolerated: true}
		r.mistakes = append(r.mistakes, mistake{at, problem})
	}
	if sound() {
		r.suite.Cases = append(r.suite.Cases, c)
	}
}

func (r *reader) refuseUnknownKeys(fields map[string]any, at fieldpath.Pointer, what string, known []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, key) {
			r.refuse(at.Key(key), fmt.Sprintf("unknown key %s in %s", text.Show(key), what), "use "+strings.Join(known, ", "))
		}
	}
}

// stringAt returns the string at the pointer's last key, or "".
func (r *reader) stringAt(fields map[string]any, at fieldpath.Pointer) string {
	key := at[len(at)-1]
	value, isString := fields[key].(string)
	if !isString && fields[key] != nil {
		r.refuse(at, key+" must be a string", "quote it, or start it with | and put it on the lines below")
	}
	return value
}

// listAt returns the list at the pointer's last key, or nil.
func (r *reader) listAt(fields map[string]any, at fieldpath.Pointer) []any {
	key := at[len(at)-1]
	items, isList := fields[key].([]any)
	if !isList && fields[key] != nil {
		r.refuse(at, key+" must be a list", "")
	}
	return items
}

// objectAt returns the object whose YAML is in the string at the pointer's last key, or nil.
func (r suiteReader) objectAt(fields map[string]any, at fieldpath.Pointer) map[string]any {
	key := at[len(at)-1]
	value, problems, _ := manifest.TextPart(r.stringAt(fields, at)).Value() // No file is read.
	for _, problem := range problems {
		problem.Message = fmt.Sprintf("in line %d of %s: %s", problem.Line, key, problem.Message)
		problem.Key = at.Key(problem.Key).String()
		r.mistakes = append(r.mistakes, mistake{at, problem})
	}
	object, isMap := value.(map[string]any)
	if !isMap {
		if value != nil {
			r.refuse(at, key+" must hold an object", "")
		}
		return nil
	}
	if object["kind"] == nil {
		object["kind"] = r.suite.CRD.Schema.Definition.Spec.Names.Kind
	}
	if object["apiVersion"] == nil && r.version != nil {
		object["apiVersion"] = r.version.APIVersion()
	}
	return object
}

func (r *reader) requireObject(object map[string]any, c *CRD, caseAt fieldpath.Pointer, key string) {
	if object == nil {
		r.refuse(caseAt.Key(key), "the case has no "+key+" object", "")
		return
	}
	r.isServed(c, object, caseAt.Key(key))
}

// isServed refuses an object that no request for the CRD's resource could hold, so that the mistake cannot pass for
// an expected error.
func (r *reader) isServed(c *CRD, object map[string]any, at fieldpath.Pointer) bool {
	var served []string
	for _, v := range c.Schema.Served() {
		served = append(served, v.APIVersion())
	}
	apiVersion, _ := object["apiVersion"].(string)
	switch kind := c.Schema.Definition.Spec.Names.Kind; {
	case object["kind"] != kind:
		r.refuse(at, fmt.Sprintf("the kind of %s is %s, not %s", c.Name, kind, text.Show(object["kind"])), "")
	case !slices.Contains(served, apiVersion):
		r.refuse(at, fmt.Sprintf("%s does not serve the apiVersion %s", c.Name, text.Show(apiVersion)), "it serves "+cmp.Or(text.List(served), "none"))
	default:
		return true
	}
	return false
}
