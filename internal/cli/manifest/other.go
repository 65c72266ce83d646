package manifest

import "strings"

// TextPart returns a YAML document that is in no file, such as one that another holds in a string.
func TextPart(text string) Part {
	return Part{file: &File{pinned: &content{text}}, end: len(text)}
}

// Contains reports whether the part's text has a word as it is written, with no escapes.
func (p Part) Contains(word string) bool {
	text, err := p.text()
	// Decoding will report the error.
	return err != nil || strings.Contains(text, word)
}

// Origin locates the values that Value returns.
func (p Part) Origin() Origin { return Origin{part: p} }

// Value decodes a part that need not be a manifest, by the same rules and limits. The value is nil if the part is
// empty, or has a problem that is not tolerated. It fails only if the file cannot be read.
func (p Part) Value() (any, []*Problem, error) {
	source, err := p.source()
	if err != nil {
		return nil, nil, err
	}
	result := parse(source.text, p.syntax)
	var values jsonValues
	value, broken := values.convert(result.value)
	if broken != nil {
		return nil, source.problems([]*fault{broken}), nil
	}
	var faults []*fault
	if result.fault != nil {
		faults = append(faults, result.fault)
	}
	if result.mayRepeatKeys || values.sameKeys {
		faults = append(faults, repeatedKeys(source.tree())...)
	}
	return value, source.problems(faults), nil
}
