package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// routeMaker makes valid HTTPRoutes that differ in shape as well as in values,
// so that no cache of verdicts on equal parts flatters a checker.
type routeMaker struct{ *rand.Rand }

func makeRoutes(count int) []object {
	m := routeMaker{rand.New(rand.NewPCG(1, 2))}
	routes := make([]object, count)
	for i := range routes {
		routes[i] = m.route(i)
	}
	return routes
}

func (m routeMaker) route(number int) object {
	spec := object{
		"parentRefs": m.some(2, func(i int) any {
			parent := object{"name": fmt.Sprintf("%s-%d", m.name(), i)}
			m.maybe(30, parent, "namespace", m.name())
			m.maybe(30, parent, "sectionName", m.pick("http", "https", m.name()))
			return parent
		}),
		"rules": m.some(4, func(int) any { return m.rule() }),
	}
	m.maybe(80, spec, "hostnames", m.some(3, func(int) any { return m.pick("", "", "*.") + m.host() }))
	metadata := object{"name": fmt.Sprintf("%s-%d", m.name(), number), "namespace": "default"}
	m.maybe(50, metadata, "labels", object{"app.kubernetes.io/name": m.name()})
	return object{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": metadata, "spec": spec}
}

func (m routeMaker) rule() object {
	rule := object{}
	m.maybe(85, rule, "matches", m.some(3, func(int) any { return m.match() }))
	if m.chance(10) {
		redirect := object{"scheme": "https", "hostname": m.host(), "statusCode": 301 + m.IntN(2)}
		rule["filters"] = []any{object{"type": "RequestRedirect", "requestRedirect": redirect}}
		return rule
	}
	rule["backendRefs"] = m.some(3, func(int) any {
		backend := object{"name": m.name(), "port": 1 + m.IntN(65535)}
		m.maybe(40, backend, "weight", m.IntN(100))
		return backend
	})
	m.maybe(25, rule, "filters", m.filters())
	m.maybe(15, rule, "timeouts", object{"request": fmt.Sprintf("%ds", 10+m.IntN(90)), "backendRequest": fmt.Sprintf("%dms", 1+m.IntN(9000))})
	return rule
}

func (m routeMaker) match() object {
	match := object{"path": object{"type": m.pick("PathPrefix", "PathPrefix", "Exact"), "value": m.path()}}
	m.maybe(20, match, "method", m.pick("GET", "POST", "PUT", "DELETE"))
	m.maybe(20, match, "headers", m.pairs())
	m.maybe(10, match, "queryParams", m.pairs())
	return match
}

// filters returns each type at most once, as the CRD's rules demand.
func (m routeMaker) filters() []any {
	all := []any{
		object{"type": "RequestHeaderModifier", "requestHeaderModifier": object{m.pick("set", "add"): m.pairs()}},
		object{"type": "ResponseHeaderModifier", "responseHeaderModifier": object{"remove": []any{"x-" + m.name()}}},
		object{"type": "URLRewrite", "urlRewrite": object{"path": object{"type": "ReplaceFullPath", "replaceFullPath": m.path()}}},
		object{"type": "RequestMirror", "requestMirror": object{"backendRef": object{"name": m.name(), "port": 8080}, "percent": m.IntN(101)}},
	}
	order := m.Perm(len(all))
	return m.some(3, func(i int) any { return all[order[i]] })
}

func (m routeMaker) pairs() []any {
	return m.some(2, func(i int) any { return object{"name": fmt.Sprintf("x-%s-%d", m.name(), i), "value": m.name()} })
}

func (m routeMaker) host() string { return m.name() + ".example." + m.pick("com", "net", "org") }

func (m routeMaker) path() string {
	return fmt.Sprintf("/%sv%d/%s", m.pick("", "api/"), 1+m.IntN(3), m.name())
}

func (m routeMaker) name() string {
	var name strings.Builder
	for range 2 + m.IntN(4) {
		name.WriteByte("bdfgklmprstv"[m.IntN(12)])
		name.WriteByte("aeiou"[m.IntN(5)])
	}
	return name.String()
}

// some returns from one to most items, each further one less likely than the last.
func (m routeMaker) some(most int, item func(i int) any) []any {
	items := []any{item(0)}
	for len(items) < most && m.chance(35) {
		items = append(items, item(len(items)))
	}
	return items
}

func (m routeMaker) maybe(percent int, in object, key string, value any) {
	if m.chance(percent) {
		in[key] = value
	}
}

func (m routeMaker) chance(percent int) bool { return m.IntN(100) < percent }

func (m routeMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }
