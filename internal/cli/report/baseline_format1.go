package report

import (
	"encoding/json"

	"github.com/crdguard/crdguard/pkg/check"
)

// format1Place is all that format 1 says of a finding but its cause. The steps of Field are joined by dots.
type format1Place struct {
	Check  string       `json:"check"`
	CRD    string       `json:"crd"`
	File   string       `json:"file"`
	Object check.Object `json:"object"`
	Field  string       `json:"field"`
}

// format1Entry has for its cause a sentence, most often the finding's message as it then read.
type format1Entry struct {
	format1Place
	Sentence string         `json:"cause"`
	Severity check.Severity `json:"severity"`

	used bool
}

func (b *Baseline) readFormat1(content []byte) error {
	var file struct{ Findings []format1Entry }
	if err := json.Unmarshal(content, &file); err != nil {
		return err
	}
	b.format1 = map[format1Place][]*format1Entry{}
	for i := range file.Findings {
		entry := &file.Findings[i]
		b.format1[entry.format1Place] = append(b.format1[entry.format1Place], entry)
	}
	return nil
}

func (b *Baseline) coversByFormat1(f *Finding, key baselineKey) bool {
	for _, entry := range b.format1[format1Place{key.Check, key.CRD, key.file, key.Object, f.Field}] {
		if f.Severity <= entry.Severity {
			entry.used = true
			return true
		}
	}
	return false
}
