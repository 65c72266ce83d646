package check

import (
	"fmt"
	"slices"
)

// Severity ranks a finding. A greater value is more severe.
type Severity int8

const (
	// Off is no finding's severity: a policy uses it to disable a check.
	Off Severity = iota + 1
	// Note marks something that is often intended. Admission is silent.
	Note
	// Warning marks a real fault that working operators ship with. Admission warns.
	Warning
	// Error marks what can never work or what harms stored objects. Admission denies.
	Error
)

var severityNames = []string{Off: "off", Note: "note", Warning: "warning", Error: "error"}

// ParseSeverity reads "off", "note", "warning" or "error".
func ParseSeverity(text string) (Severity, error) {
	if i := slices.Index(severityNames, text); i >= int(Off) {
		return Severity(i), nil
	}
	return 0, fmt.Errorf("unknown severity %q; use error, warning, note or off", text)
}

func (s Severity) String() string { return severityNames[s] }

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the severity's name.
func (s *Severity) UnmarshalText(text []byte) (err error) {
	// YAML 1.1, as Helm reads values, turns an unquoted off into false.
	if string(text) == "false" {
		text = []byte(Off.String())
	}
	*s, err = ParseSeverity(string(text))
	return err
}
