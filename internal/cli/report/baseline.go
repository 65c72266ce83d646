package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/text"
	"github.com/crdguard/crdguard/pkg/check"
)

const baselineVersion = 2

// Baseline holds findings that a repository has chosen to live with, at the severity that each had.
// A finding that has become more severe since is not covered. It is not safe for concurrent use.
type Baseline struct {
	entries map[baselineKey]*baselineEntry
	// format1 holds the entries of a file in that format, which have a sentence for a cause.
	format1 map[format1Place][]*format1Entry

	// NewReason is saved with each entry that the file does not have yet.
	NewReason string
}

// BaselineUse counts the findings that a baseline hid, and its entries that matched none.
type BaselineUse struct {
	Hidden int `json:"hidden"`
	Unused int `json:"unused"`
}

// baselineKey is a finding's identity. It has no line, so it survives edits to the file.
type baselineKey struct {
	check.Identity
	// file is set only for a finding that is about neither a CRD nor an object.
	file string
}

type baselineEntry struct {
	severity check.Severity
	used     bool
	reason   string
}

type baselineFile struct {
	Version  int             `json:"version"`
	Findings []storedFinding `json:"findings"`
}

type storedFinding struct {
	Check    string         `json:"check"`
	CRD      string         `json:"crd,omitempty"`
	File     string         `json:"file,omitempty"`
	Object   check.Object   `json:"object,omitzero"`
	Path     jsonList       `json:"path,omitempty"`
	Cause    jsonList       `json:"cause,omitempty"`
	Severity check.Severity `json:"severity"`
	Reason   string         `json:"reason,omitempty"`
}

// jsonList is a part of an identity: a JSON list in the one spelling that findings have, or empty.
type jsonList string

func (l jsonList) MarshalJSON() ([]byte, error) { return []byte(l), nil }

// UnmarshalJSON undoes whatever a formatter did to white space, escapes and the order of keys.
func (l *jsonList) UnmarshalJSON(data []byte) error {
	parts, err := decodeList(string(data))
	if len(parts) > 0 {
		*l = jsonList(text.ShowWhole(parts))
	}
	return err
}

func decodeList(list string) (parts []any, err error) {
	decoder := json.NewDecoder(bytes.NewBufferString(list))
	decoder.UseNumber()
	err = decoder.Decode(&parts)
	return parts, err
}

func (f *Finding) baselineKey() baselineKey {
	key := baselineKey{Identity: f.Identity()}
	// A cause may hold a struct, whose keys are not sorted. One that is no list stays as it is.
	_ = (*jsonList)(&key.Cause).UnmarshalJSON([]byte(key.Cause))
	if f.CRD == "" && f.Object == nil {
		key.file = f.path()
	}
	return key
}

// NewBaseline returns an empty baseline.
func NewBaseline() *Baseline {
	return &Baseline{entries: map[baselineKey]*baselineEntry{}}
}

// LoadBaseline reads what Baseline.Save wrote, in this release or an earlier one.
func LoadBaseline(path string) (*Baseline, error) {
	content, err := manifest.ReadText(path)
	if err != nil {
		return nil, err
	}
	var header struct{ Version int }
	if err := json.Unmarshal([]byte(content), &header); err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	}
	baseline := NewBaseline()
	switch {
	case header.Version > baselineVersion:
		return nil, fmt.Errorf("the baseline %s has format version %d, which needs a newer crdguard", path, header.Version)
	case header.Version == baselineVersion:
		err = baseline.read([]byte(content))
	case header.Version == 1:
		err = baseline.readFormat1([]byte(content))
	default:
		return nil, fmt.Errorf("%s is not a baseline: it has no version", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	}
	return baseline, nil
}

func (b *Baseline) read(content []byte) error {
	var file baselineFile
	if err := json.Unmarshal(content, &file); err != nil {
		return err
	}
	for _, f := range file.Findings {
		id := check.Identity{Check: f.Check, CRD: f.CRD, Object: f.Object, Path: string(f.Path), Cause: string(f.Cause)}
		b.add(baselineKey{id, f.File}, f.Severity)
		b.entries[baselineKey{id, f.File}].reason = f.Reason
	}
	return nil
}

func (b *Baseline) add(key baselineKey, severity check.Severity) {
	if b.entries[key] == nil {
		b.entries[key] = &baselineEntry{}
	}
	b.entries[key].severity = max(b.entries[key].severity, severity)
}

// record makes the baseline cover a finding.
func (b *Baseline) record(f *Finding) { b.add(f.baselineKey(), f.Severity) }

// covers reports whether the baseline hides a finding, and marks the entry that does as used.
func (b *Baseline) covers(f *Finding) bool {
	key := f.baselineKey()
	entry := b.entries[key]
	if entry == nil {
		return b.coversByFormat1(f, key)
	}
	if f.Severity > entry.severity {
		return false
	}
	entry.used = true
	return true
}

// ReasonFor returns the reason that the baseline gives for a finding, if any. b may be nil.
func (b *Baseline) ReasonFor(f *check.Finding) string {
	if b == nil {
		return ""
	}
	entry := b.entries[(&Finding{Finding: *f}).baselineKey()]
	if entry == nil {
		return ""
	}
	return entry.reason
}

// unused counts the entries that have covered no finding.
func (b *Baseline) unused() (count int) {
	for _, entry := range b.entries {
		if !entry.used {
			count++
		}
	}
	for _, entries := range b.format1 {
		for _, entry := range entries {
			if !entry.used {
				count++
			}
		}
	}
	return count
}

// Save writes the baseline, sorted so that a later one differs only where the findings do.
// It replaces an earlier baseline, whose reasons it keeps, but no other file.
func (b *Baseline) Save(path string) error {
	previous := NewBaseline()
	old, err := os.Stat(path)
	if err == nil && old.Size() > 0 {
		previous, err = LoadBaseline(path)
		if err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	file := baselineFile{Version: baselineVersion, Findings: []storedFinding{}}
	for _, key := range slices.SortedFunc(maps.Keys(b.entries), compareKeys) {
		reason := b.NewReason
		if kept := previous.entries[key]; kept != nil && kept.reason != "" {
			reason = kept.reason
		}
		file.Findings = append(file.Findings, storedFinding{
			Check: key.Check, CRD: key.CRD, File: key.file, Object: key.Object,
			Path: jsonList(key.Path), Cause: jsonList(key.Cause), Severity: b.entries[key].severity, Reason: reason,
		})
	}
	var content bytes.Buffer
	if err := WriteJSON(&content, file); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

func compareKeys(a, b baselineKey) int {
	return cmp.Or(
		cmp.Compare(a.CRD, b.CRD), cmp.Compare(a.file, b.file), cmp.Compare(ObjectName(&a.Object), ObjectName(&b.Object)),
		cmp.Compare(a.Object.APIVersion, b.Object.APIVersion), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Check, b.Check),
		cmp.Compare(a.Cause, b.Cause),
	)
}
