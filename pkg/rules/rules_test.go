package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/core/pass"
	"github.com/crdguard/crdguard/pkg/check"
	"github.com/crdguard/crdguard/test/fixture"
)

const fields = `
type: object
required: [must, maybeNull]
x-kubernetes-validations: [%s]
properties:
  must: {type: integer}
  filled: {type: integer, default: 1}
  opt: {type: integer}
  other: {type: integer}
  maybeNull: {type: integer, nullable: true}
  namespace: {type: string, maxLength: 9}
  x-y: {type: string, maxLength: 9}
  port: {x-kubernetes-int-or-string: true, default: 80}
  inner: {type: object, properties: {opt: {type: integer}}}
  tags: {type: object, maxProperties: 9, default: {a: b}, additionalProperties: {type: string, maxLength: 9}}
  items:
    type: array
    maxItems: 9
    default: []
    items: {type: object, required: [kind], properties: {kind: {type: string, enum: [A, B]}, opt: {type: integer}}}`

func withRules(sources ...string) string {
	for i, source := range sources {
		if !strings.HasPrefix(source, "{") {
			sources[i] = fmt.Sprintf("{rule: %q}", source)
		}
	}
	return fmt.Sprintf(fields, strings.Join(sources, ", "))
}

func TestRulesThatFailToRun(t *testing.T) {
	var rows []fixture.Row
	for source, field := range map[string]string{
		"self.must > 0 && self.filled > 0":                                                        "",
		"!has(self.x__dash__y) || self.x__dash__y.split('/')[0] != ''":                            "",
		"!has(self.x__dash__y) || isURL(self.x__dash__y) && url(self.x__dash__y).getHost() != ''": "",
		"!has(self.opt) || self.opt > 0":                                                          "",
		"self.opt > 0 || !has(self.opt)":                                                          "",
		"has(self.opt) ? self.opt > 0 : true":                                                     "",
		"self.?opt.orValue(1) > 0 && self.?inner.opt.orValue(1) > 0":                              "",
		"self.?opt.hasValue() ? self.opt > 0 : true":                                              "",
		"has(self.opt) == has(self.other) && (!has(self.other) || self.opt < self.other)":         "",
		"self.items.filter(i, has(i.opt)).all(i, i.opt > 0)":                                      "",
		"self.tags.all(k, self.tags[k] != '')":                                                    "",
		"!('a' in self.tags) || self.tags['a'] != ''":                                             "",
		"size(self.items) == 0 || self.items[0].kind == 'A'":                                      "",
		"type(self.port) == int ? self.port > 0 : self.port.size() > 0":                           "",
		"!has(oldSelf.opt) || has(self.opt) && self.opt == oldSelf.opt":                           "",

		"self.opt > 0": "spec.opt",
		"!has(self.x__dash__y) || self.x__dash__y.split('/')[1] != ''":       "spec.x-y",
		"!has(self.x__dash__y) || int(self.x__dash__y) > 0":                  "spec.x-y",
		"self.tags.all(k, quantity(self.tags[k]).isInteger())":               "spec.tags.*",
		"self.tags.all(k, k.split('/')[1] != '')":                            "spec.tags",
		"self.opt > 0 && self.opt < 5":                                       "spec.opt",
		"has(self.opt) || self.opt > 0":                                      "spec.opt",
		"!has(self.other) || self.opt > 0":                                   "spec.opt",
		"self.must == 7 && self.filled == 8 ? self.opt > 0 : true":           "spec.opt",
		"self.maybeNull > 0":                                                 "spec.maybeNull",
		"self.namespace != 'a'":                                              "spec.namespace",
		"self.__namespace__ != 'a'":                                          "spec.namespace",
		"self.x__dash__y != 'a'":                                             "spec.x-y",
		"!has(self.inner.opt)":                                               "spec.inner",
		"!has(self.inner) || self.inner.opt > 0":                             "spec.inner.opt",
		"self.?opt.value() > 0":                                              "spec.opt",
		"self.items.all(i, i.kind == 'A' || i.opt > 0)":                      "spec.items.*.opt",
		"self.items.filter(i, i.kind == 'B').all(i, i.opt > 0)":              "spec.items.*.opt",
		"self.items.all(n, i, n < 0 || i.opt > 0)":                           "spec.items.*.opt",
		"self.items.map(i, i.opt).sum() < 9":                                 "spec.items.*.opt",
		"self.items[0].kind == 'A'":                                          "spec.items",
		"self.tags['a'] != ''":                                               "spec.tags",
		"size(self.items) == 0 || self.items[1].kind == 'A'":                 "spec.items",
		"self.tags.a != ''":                                                  "spec.tags",
		"self.port > 0":                                                      "spec.port",
		"10 / self.must < 99":                                                "spec.must",
		"!has(self.opt) || self.opt == oldSelf.opt":                          "spec.opt",
		"!has(oldSelf.opt) || self.opt == oldSelf.opt":                       "spec.opt",
		`{rule: "oldSelf.value().must <= self.must", optionalOldSelf: true}`: "spec",
	} {
		row := fixture.Row{Fragment: withRules(source)}
		if field != "" {
			row.Want = "warning[cel-fails-to-run] " + field
		}
		rows = append(rows, row)
	}
	// Another rule refuses the object in any case, so no witness is refused for this alone.
	rows = append(rows, fixture.Row{Fragment: withRules("has(self.opt)", "self.opt > 0"), Want: "note[cel-fails-to-run] spec.opt"})
	for schema, field := range map[string]string{
		`{type: string, pattern: '^[0-9]+[smh]$', x-kubernetes-validations: [{rule: "duration(self) > duration('1s')"}]}`:  "",
		`{type: string, pattern: '^[0-9]+[smhd]$', x-kubernetes-validations: [{rule: "duration(self) > duration('1s')"}]}`: "spec.f",
		`{x-kubernetes-int-or-string: true, pattern: '^[0-9]+%$', x-kubernetes-validations: [{rule: "int(self) > 0"}]}`:    "spec.f",
		`{type: string, pattern: '^.+/.+$', x-kubernetes-validations: [{rule: "self.split('/')[1] != 'x'"}]}`:              "",
		`{type: string, pattern: '^.+/.+$', x-kubernetes-validations: [{rule: "self.split('/')[2] != 'x'"}]}`:              "spec.f",
		`{type: string, x-kubernetes-validations: [{rule: "!self.contains('/') || self.split('/')[1] != 'x'"}]}`:           "",
		`{type: string, x-kubernetes-validations: [{rule: "!self.contains('/') || self.split('/')[2] != 'x'"}]}`:           "spec.f",
		`{type: string, x-kubernetes-validations: [{rule: "self.split(':').size() == 2 && self.split(':')[1] != ''"}]}`:    "",
		`{type: string, enum: [a/b, c], x-kubernetes-validations: [{rule: "self.split('/')[1] != 'x'"}]}`:                  "spec.f",
		`{type: string, format: duration, x-kubernetes-validations: [{rule: "duration(self) > duration('1s')"}]}`:          "",
		`{type: string, format: cidr, x-kubernetes-validations: [{rule: "cidr(self).prefixLength() > 8"}]}`:                "",
		`{type: string, x-kubernetes-validations: [{rule: isCIDR(self)}, {rule: "cidr(self).prefixLength() > 8"}]}`:        "",
		`{type: array, items: {type: integer, nullable: true}, x-kubernetes-validations: [{rule: "self.all(x, x > 0)"}]}`:  "spec.f.*",
	} {
		row := fixture.Row{Fragment: "f: " + schema}
		if field != "" {
			row.Want = "warning[cel-fails-to-run] " + field
		}
		rows = append(rows, row)
	}
	// The failure is how the field's own rule refuses other strings.
	for _, function := range []string{"int", "uint", "double", "duration", "timestamp", "quantity", "url", "ip", "cidr", "semver"} {
		fragment := fmt.Sprintf(`f: {type: string, x-kubernetes-validations: [{rule: "%s(self) == %[1]s(self)"}]}`, function)
		rows = append(rows, fixture.Row{Fragment: fragment, Want: "note[cel-fails-to-run] spec.f"})
	}
	fixture.Expect(t, []*pass.Check{failsToRun}, rows)
}

func TestEachRuleWithOneFaultIsReported(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, withRules("self.opt != 1", "self.opt != 2", "self.opt != 3", "self.opt != 4")))
	places := map[string]bool{}
	for _, f := range pass.Run(c, failsToRun) {
		places[f.At.String()] = f.Severity == check.Warning
	}
	if len(places) != 4 {
		t.Errorf("got findings at %v, want one for each rule", places)
	}
}

func TestALongRuleIsShownWhereItFails(t *testing.T) {
	padding := strings.Repeat("self.must != 12345  &&\n ", 12)
	c := fixture.Schema(t, fixture.Fragment(t, withRules("'é' != '' && "+padding+"self.opt > 7 && "+padding+"true")))
	findings := pass.Run(c, failsToRun)
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "self.opt > 7") || len(findings[0].Message) > 200 {
		t.Errorf("got %+v", findings)
	}
}

func TestMessagesThatFail(t *testing.T) {
	fixture.Expect(t, []*pass.Check{messageFails}, []fixture.Row{
		{Fragment: withRules(`{rule: "!has(self.x__dash__y)", messageExpression: "'not ' + self.x__dash__y"}`)},
		{Fragment: withRules(`{rule: "self.must > 0", messageExpression: "self.namespace"}`), Want: "warning[cel-message-fails] spec.namespace"},
		{Fragment: withRules(`{rule: "self.must > 0", messageExpression: "self.namespace", message: m}`), Want: "note[cel-message-fails] spec.namespace"},
		{Fragment: withRules(`{rule: "self.must == oldSelf.must", messageExpression: "oldSelf.namespace"}`), Want: "warning[cel-message-fails] spec.namespace"},
		{Fragment: withRules(`{rule: "self.port != 0", messageExpression: "'was ' + self.port"}`), Want: "warning[cel-message-fails] spec.port"},
		{Fragment: withRules(`{rule: "self.must > 0", messageExpression: "'a\\nb'"}`), Want: "warning[cel-message-fails] spec"},
	})
}

func TestImmutabilityBypasses(t *testing.T) {
	const immutable = "x-kubernetes-validations: [{rule: self == oldSelf}]"
	const found = "warning[cel-immutability-bypass] spec.f"
	fixture.Expect(t, []*pass.Check{immutabilityBypass}, []fixture.Row{
		{Fragment: "f: {type: boolean, " + immutable + "}", Want: found},
		{Fragment: "f: {type: array, items: {type: string}, " + immutable + "}", Want: found},
		{Fragment: "f: {type: object, properties: {a: {type: string}}, " + immutable + "}", Want: found},
		{Fragment: "f: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}", Want: found},
		{Fragment: "f: {type: string, default: a, nullable: true, " + immutable + "}", Want: found},
		{Fragment: "{type: object, properties: {f: {type: string}}, x-kubernetes-validations: [{rule: '!has(self.f) || !has(oldSelf.f) || self.f == oldSelf.f'}]}", Want: found},
		{Fragment: "{type: object, properties: {f: {type: string}}, x-kubernetes-validations: [{rule: '!has(oldSelf.f) || has(self.f) && self.f == oldSelf.f'}]}"},
		{Fragment: "f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}, {rule: isCIDR(self)}]}", Want: found},
		{Fragment: "{type: object, oneOf: [{required: [f]}, {required: [g]}], properties: {f: {type: string, " + immutable + "}, g: {type: string}}}", Want: found},
		{Fragment: "openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string}}, " + immutable + "}}}", Want: "note[cel-immutability-bypass] spec"},
		{Fragment: "openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [f], properties: {f: {type: string, " + immutable + "}}}}}", Want: "note[cel-immutability-bypass] spec"},
		{Fragment: "openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [f], properties: {f: {type: string}}, x-kubernetes-validations: [{rule: self.f == oldSelf.f}]}}}", Want: "note[cel-immutability-bypass] spec"},
		// Other rules fail to run on an object that has only f.
		{Fragment: "{type: object, properties: {f: {type: string, " + immutable + "}, g: {type: string}, h: {type: string}}, x-kubernetes-validations: [{rule: self.g == oldSelf.g}, {rule: self.h != ''}]}", Want: found},
		{Fragment: "{type: object, properties: {f: {type: string}, g: {type: string}}, x-kubernetes-validations: [{rule: 'self.g == oldSelf.g && (!has(self.f) || !has(oldSelf.f) || self.f == oldSelf.f)'}]}", Want: found},
		{Fragment: "{type: object, required: [at], properties: {f: {type: string, " + immutable + "}, at: {type: string, oneOf: [{format: date-time}, {format: ipv6}]}}}", Want: found},
		{Fragment: "f: {type: string, oneOf: [{format: date-time}, {format: date}], " + immutable + "}", Want: found},
		{Fragment: "{type: object, required: [mode], properties: {mode: {type: string, enum: [A, B]}, f: {type: string, " + immutable + "}}, x-kubernetes-validations: [{rule: \"has(self.f) == (self.mode == 'A')\"}]}", Want: "note[cel-immutability-bypass] spec.f"},
		{Fragment: "f: {type: string, default: a, " + immutable + "}"},
		{Fragment: "f: {type: string, enum: [a], " + immutable + "}"},
		{Fragment: "{type: object, required: [f], properties: {f: {type: string, " + immutable + "}}}"},
		{Fragment: "{type: object, properties: {f: {type: string, " + immutable + "}}, x-kubernetes-validations: [{rule: '!has(oldSelf.f) || has(self.f)'}]}"},
		{Fragment: "{type: object, properties: {f: {type: string, " + immutable + "}}, " + immutable + "}"},
		{Fragment: "p: {type: object, properties: {f: {type: string}}, x-kubernetes-validations: [{rule: has(self.f) == has(oldSelf.f)}]}", Want: "note[cel-immutability-bypass] spec.p"},
		{Fragment: "p: {type: object, required: [f], properties: {f: {type: string, " + immutable + "}}}", Want: "note[cel-immutability-bypass] spec.p"},
	})
}

func TestABypassHoldsAllItsWrites(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, "f: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}"))
	f := pass.Run(c, immutabilityBypass)[0]
	var specs []any
	for _, step := range append(f.WitnessSteps, f.Witness) {
		specs = append(specs, step["spec"])
	}
	if got, want := fmt.Sprint(specs), "[map[f:a] map[] map[f:b] map[f:b]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRuntimeCost(t *testing.T) {
	const unique = `f: {type: array, maxItems: %d, items: %s, x-kubernetes-validations: [{rule: "self.all(a, self.exists_one(b, %s))"}]}`
	const found = "warning[cel-runtime-cost] spec.f"
	fixture.Expect(t, []*pass.Check{runtimeCost}, []fixture.Row{
		{Fragment: fmt.Sprintf(unique, 300, "{type: integer}", "a == b")},
		{Fragment: fmt.Sprintf(unique, 700, "{type: string, maxLength: 8, pattern: '^[a-z]+$'}", "a == b"), Want: found},
		{Fragment: fmt.Sprintf(unique, 600, "{type: object, required: [port], properties: {port: {type: integer, minimum: 1, maximum: 65535}}}", "a.port == b.port"), Want: found},
		{Fragment: `f: {type: array, items: {type: integer}, x-kubernetes-validations: [{rule: "self.all(a, a > 0)"}]}`},
	})
}

func TestAdviceKeepsWhatTheAuthorChose(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, `
{cheap: {type: string, x-kubernetes-validations: [{rule: "self != ''"}]},
 hosts: {type: array, maxItems: 100, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(h, h.matches('^[a-z.]+$'))"}]}}`))
	advice := Costs(c, check.ServerBudgets)[0].Advice
	if got, want := fmt.Sprint(advice.Bounds), "[maxLength: 4096 on spec.hosts.*]"; got != want || !advice.Fits {
		t.Errorf("got %s (fits: %t), want %s", got, advice.Fits, want)
	}
}

func TestAdviceAdmitsWhenNoBoundHelps(t *testing.T) {
	c := fixture.Schema(t, fixture.Fragment(t, `f: {type: integer, x-kubernetes-validations: [{rule: "lists.range(self).all(a, a >= 0)"}]}`))
	if findings := pass.Run(c, OverBudget); Costs(c, check.ServerBudgets)[0].Advice.Fits || !strings.HasPrefix(findings[0].Help, "no bounds") {
		t.Errorf("got %+v, want no advice", findings)
	}
}
