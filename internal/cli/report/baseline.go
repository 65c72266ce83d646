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
	"github.com/crdguard/crdguard/pkg/check"
)

const baselineVersion = 1

// Baseline holds findings that a repository has chosen to live with, at the severity that each had.
// A finding that has become more severe since is no longer covered.
type Baseline map[baselineKey]check.Severity

// BaselineUse counts the findings that a baseline hid, and its entries that matched none.
type BaselineUse struct {
	Hidden int `json:"hidden"`
	Unused int `json:"unused"`
}

// baselineKey is a finding's identity. It has no line, so it survives edits to the file.
type baselineKey struct {
	Check string `json:"check"`
	CRD   string `json:"crd,omitempty"`
	// File is set only for a finding that is about neither a CRD nor an object.
	File   string       `json:"file,omitempty"`
	Object check.Object `json:"object,omitzero"`
	Field  string       `json:"field,omitempty"`
	Cause  string       `json:"cause"`
}

type baselineFile struct {
	Version  int             `json:"version"`
	Findings []baselineEntry `json:"findings"`
}

type baselineEntry struct {
	baselineKey
	Severity check.Severity `json:"severity"`
}

func (f *Finding) key() baselineKey {
	id := f.Identity()
	key := baselineKey{Check: id.Check, CRD: id.CRD, Object: id.Object, Field: id.Field, Cause: id.Cause}
	if f.CRD == "" && f.Object == nil {
		key.File = f.path()
	}
	return key
}

// LoadBaseline reads what Baseline.Save wrote.
func LoadBaseline(path string) (Baseline, error) {
	text, err := manifest.ReadText(path)
	if err != nil {
		return nil, err
	}
	var file baselineFile
	err = json.Unmarshal([]byte(text), &file)
	switch {
	case file.Version > baselineVersion:
		return nil, fmt.Errorf("the baseline %s has format version %d, which needs a newer crdguard", path, file.Version)
	case err != nil:
		return nil, fmt.Errorf("%s is not a baseline: %w", path, err)
	case file.Version != baselineVersion:
		return nil, fmt.Errorf("%s is not a baseline: it has no version", path)
	}
	baseline := Baseline{}
	for _, entry := range file.Findings {
		baseline[entry.baselineKey] = entry.Severity
	}
	return baseline, nil
}

// Save writes the baseline, sorted so that a later one differs only where the findings do.
// It replaces an earlier baseline, but no other file.
func (b Baseline) Save(path string) error {
	if old, err := os.Stat(path); err == nil && old.Size() > 0 {
		if _, err := LoadBaseline(path); err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	file := baselineFile{Version: baselineVersion, Findings: []baselineEntry{}}
	for _, key := range slices.SortedFunc(maps.Keys(b), compareKeys) {
		file.Findings = append(file.Findings, baselineEntry{key, b[key]})
	}
	var text bytes.Buffer
	if err := WriteJSON(&text, file); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

func compareKeys(a, b baselineKey) int {
	return cmp.Or(
		cmp.Compare(a.CRD, b.CRD), cmp.Compare(a.File, b.File), cmp.Compare(ObjectName(&a.Object), ObjectName(&b.Object)),
		cmp.Compare(a.Object.APIVersion, b.Object.APIVersion), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Check, b.Check),
		cmp.Compare(a.Cause, b.Cause),
	)
}
