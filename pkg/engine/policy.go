package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
	"github.com/crdguard/crdguard/pkg/check"
)

// Mode says what admission does with an error.
type Mode string

const (
	// Enforce denies the request.
	Enforce Mode = "enforce"
	// Warn lets it through with a warning.
	Warn Mode = "warn"
)

// Policy is the content of a policy file.
type Policy struct {
	Mode Mode `yaml:"mode"`
	// Checks gives checks, by name, another severity or check.Off.
	Checks  map[string]check.Severity `yaml:"checks"`
	Budgets check.Budgets             `yaml:"budgets"`
	// Strict holds patterns for the names of CRDs that are denied for a confined error too. * stands for any text.
	Strict     []string    `yaml:"strict"`
	Exemptions []Exemption `yaml:"exemptions"`
}

// Exemption silences the findings that match all of CRD, Check and Field. One that is empty matches any.
type Exemption struct {
	// CRD is a pattern for the CRD's name, in which * stands for any text.
	CRD   string `yaml:"crd"`
	Check string `yaml:"check"`
	// Field also covers the fields below it.
	Field  string `yaml:"field"`
	Reason string `yaml:"reason"`
	// Expires is the last day, in UTC, on which the exemption holds, or an RFC 3339 time.
	Expires string `yaml:"expires"`
}

// DefaultPolicy enforces every check at its own severity, with the API server's budgets.
func DefaultPolicy() *Policy { return &Policy{Mode: Enforce, Budgets: check.ServerBudgets} }

// ParsePolicy reads a policy file strictly. What the file leaves out keeps its default.
func ParsePolicy(text []byte) (*Policy, error) {
	policy := DefaultPolicy()
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(policy); err != nil && !errors.Is(err, io.EOF) {
		return nil, readable(err)
	}
	var further any
	if err := decoder.Decode(&further); further != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("a policy is one YAML document, and this file has more")
	}
	if err := policy.validate(); err != nil {
		return nil, err
	}
	return policy, nil
}

// readable takes the names of Go types out of the decoder's messages.
func readable(err error) error {
	problems, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err
	}
	for i, problem := range problems.Errors {
		if before, _, unknown := strings.Cut(problem, " not found in type "); unknown {
			problems.Errors[i] = strings.Replace(before, "field ", "unknown key ", 1)
		}
	}
	return errors.New(strings.Join(problems.Errors, "; "))
}

func (p *Policy) validate() error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if p.Mode != Enforce && p.Mode != Warn {
		refuse("mode: unknown mode %q; use %s or %s", p.Mode, Enforce, Warn)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Checks)) {
		if _, known := Lookup(name); !known {
			refuse("checks: unknown check %q; crdguard explain lists them", name)
		} else if p.Checks[name] < check.Off || p.Checks[name] > check.Error {
			refuse("checks: %s needs a severity: error, warning, note or off", name)
		}
	}
	if server := check.ServerBudgets.Rule; p.Budgets.Rule == 0 || p.Budgets.Rule > server {
		refuse("budgets: rule must be between 1 and the API server's %d", server)
	}
	if server := check.ServerBudgets.Schema; p.Budgets.Schema == 0 || p.Budgets.Schema > server {
		refuse("budgets: schema must be between 1 and the API server's %d", server)
	}
	for i, pattern := range p.Strict {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			refuse("strict[%d]: %q is not a valid pattern", i, pattern)
		}
	}
	for i, exemption := range p.Exemptions {
		if err := exemption.validate(); err != nil {
			refuse("exemptions[%d]: %w", i, err)
		}
	}
	return errors.Join(problems...)
}

func (x *Exemption) validate() error {
	_, knownCheck := Lookup(x.Check)
	_, patternErr := path.Match(x.CRD, "")
	_, expiryErr := x.end()
	switch {
	case strings.TrimSpace(x.Reason) == "":
		return errors.New("reason is required")
	case x.CRD == "" && x.Check == "" && x.Field == "":
		return errors.New("give at least one of crd, check and field")
	case x.Check != "" && !knownCheck:
		return fmt.Errorf("unknown check %q; crdguard explain lists them", x.Check)
	case patternErr != nil:
		return fmt.Errorf("crd: %q is not a valid pattern", x.CRD)
	case x.Expires != "" && expiryErr != nil:
		return fmt.Errorf("expires: %q is not a date like 2027-06-30", x.Expires)
	default:
		return nil
	}
}

func (x *Exemption) end() (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, x.Expires); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	return time.Parse(time.RFC3339, x.Expires)
}

func (x *Exemption) covers(f *check.Finding, now time.Time) bool {
	if x.CRD != "" && !matchesName(x.CRD, f.CRD) || x.Check != "" && x.Check != f.Check ||
		!fieldpath.Within(f.Field, x.Field) {
		return false
	}
	end, _ := x.end()
	return x.Expires == "" || now.Before(end)
}

// lowerConfined turns confined errors into warnings, in place, for the CRDs that are not strict.
func (p *Policy) lowerConfined(findings []check.Finding) {
	for i := range findings {
		f := &findings[i]
		strict := slices.ContainsFunc(p.Strict, func(pattern string) bool { return matchesName(pattern, f.CRD) })
		// A policy that sets the check to error asks for a denial as plainly as strict does.
		if f.Confined && f.Severity == check.Error && !strict && p.Checks[f.Check] != check.Error {
			f.Severity = check.Warning
		}
	}
}

func matchesName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // ParsePolicy has refused a malformed pattern.
	return matched && name != ""
}

// apply changes the findings in place.
func (p *Policy) apply(findings []check.Finding, now time.Time) []check.Finding {
	for i := range findings {
		f := &findings[i]
		if chosen, found := p.Checks[f.Check]; found {
			// A finding below its check's severity is a milder or unproven one, and is not raised with the rest.
			if usual, _ := Lookup(f.Check); usual != nil && f.Severity < usual.Severity {
				chosen = min(chosen, f.Severity)
			}
			f.Severity = chosen
		}
		if slices.ContainsFunc(p.Exemptions, func(x Exemption) bool { return x.covers(f, now) }) {
			f.Severity = check.Off
		}
	}
	return slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity == check.Off })
}
