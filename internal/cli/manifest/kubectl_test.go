package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

// asKubectlSends takes data the way from kubectl's file reader to the API server's decoder.
func asKubectlSends(data []byte) ([]any, error) {
	var values []any
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	for decoder := utilyaml.NewYAMLOrJSONDecoder(text, 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) == 0 {
			continue
		}
		var inKubectl, inServer any
		if err := utiljson.Unmarshal(raw.Raw, &inKubectl); err != nil {
			return nil, err
		}
		request, err := json.Marshal(inKubectl)
		if err == nil {
			err = utiljson.Unmarshal(request, &inServer)
		}
		if err != nil {
			return nil, err
		}
		if inServer != nil {
			values = append(values, inServer)
		}
	}
}

// asWeRead returns the value of each part, and the first fault.
func asWeRead(t *testing.T, data []byte) (values []any, first *fault) {
	t.Helper()
	loaded, err := read("-", bytes.NewReader(data), 0)
	if err != nil {
		t.Fatal(err)
	}
	note := func(faults ...*fault) {
		for _, f := range faults {
			if f != nil && (first == nil || first.tolerated && !f.tolerated) {
				first = f
			}
		}
	}
	for _, part := range new(File).parts(loaded.text) {
		text := loaded.text[part.start:part.end]
		result := parse(text, part.syntax)
		var converter jsonValues
		value, broken := converter.convert(result.value)
		note(result.fault, broken)
		if result.mayRepeatKeys || converter.sameKeys {
			note(repeatedKeys(placesOf(text, part.syntax))...)
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values, first
}

func agreesWithKubectl(t *testing.T, data []byte) {
	t.Helper()
	got, problem := asWeRead(t, data)
	want, err := asKubectlSends(data)
	switch refused := problem != nil && !problem.tolerated; {
	case refused && err == nil:
		t.Fatalf("kubectl takes %q, which we refuse: %s", data, problem.message)
	case !refused && err != nil:
		t.Fatalf("we take %q, which kubectl refuses: %v", data, err)
	case !refused && !cmp.Equal(got, want):
		t.Fatalf("values of %q (-kubectl +ours):\n%s", data[:min(len(data), 2000)], cmp.Diff(want, got))
	}
}

var trickyYAML = []string{
	"a: [y, Y, yes, on, Off, n, NO, True, tRUE, ~, null, Null, '', 'yes', \"no\"]\n",
	"a: [1, -0, +1, 017, 0o17, 089, 0x1F, 0b11, -0b11, 1_000, 1__0, _1, 1:30, 1e3, 1.0, 1.50, .5, 5., -.5e-3, 1e999]\n",
	"a: [9223372036854775807, 9223372036854775808, 18446744073709551616, 1e18, 1e19, 1e21, 4611686018427387904.0, -0.0]\n",
	"a: [2001-12-14, 2001-12-14T21:59:43Z, 1.2.3, 10.0.0.0/8, 100Mi, 5m, 1a, --flag, -x, .hidden, +]\n",
	"a: [0o-7, 0o+7, -0o7, 0_o7, 0O7, 0b-1, 0x_1, 1e+3, 2001-1-2, =]\n", "2001-12-14 21:59:43: <<\n",
	"a: .inf\n", "a: .NaN\n", "~: a\n", "[a]: b\n", "18446744073709551615: a\n",
	"y: 1\nn: 2\n3: 3\n1.50: 4\n0x10: 5\n.inf: 6\n1e3: 7\n2001-12-14: 8\n",
	"a: [!!str 1, !!int '2', !!float 3, !!binary aGk=, !!binary /w==, !!null '', !!bool yes, !Ref b, !!timestamp 2001-12-14]\n",
	"a: !!int b\n",
	"base: &b {x: 1, y: 2}\none: {x: 0, <<: *b}\ntwo: {<<: *b, x: 0}\nthree: {<<: [{x: 3}, *b]}\n'<<': *b\nfour: <<\n",
	"a: &a [*a]\n", "a: *missing\n", "<<: 1\n", "a: &k key\n*k : 1\n",
	"a: 1\na: 2\n",
	"a: |\n  one\n\n   two\n\n\nb: |-\n  x\nc: |+\n  x\n\n# c\nd: >\n  one\n  two\n\n  three\n    four\n  five\ne: |2\n    x\nf: |\n  last",
	"a: one\n  two\n\n  - three # c\nb: 'it''s  \n\n  so'\nc: \"\\t\\x41\\u00e9\\U0001F600 \\\n  \\ d\\N\"\n",
	"a:\n- b:\n  - - c\n    -\n  d:\n-\n  e: {f: [g, 'h', {}], \"i\":j,\n    k: l,}\nm:\n  n\ngröße: é # c\n",
	"a: \"\\/\"\n", "a: b: c\n", "a:\n\tb: c\n", "a: 1\n b: 2\n", "a: b\tc\n", "a: 'open\n",
	"---\n---\n# c\n--- # c\na: 1\n---\n\n---\nb: 2\n...\n---", "--- a: 1\n", "a: 1\n----\n", "%YAML 1.1\n---\na: 1\n",
	"a: 1\n...\nb: 2\n", " a: 1\nb: 2\n",
	"a: |\r\n  x\r\n  y\r\n---\r\nb: 1\r\n", "\ufeffa: 1\n---\n\ufeffb: 2\n", "a: \xff\n", "\xff\xfea\x00:\x00 \x001\x00",
	`{"a": [1, 1.0, 1e3, -0, 12345678901234567890, true, null], "<<": "\/\ud83d\ude00\ud800", "yes": "no"}`,
	"{\n\t\"a\" : {}\n}\n{\"b\":[]}{\"c\":1}\n", "{\"a\": 1}\n---\n{\"b\": 2}\n---\nc: 3\n", "{a: yes}\n", `{"a": 1e999}`, `{"a": 1,}`, `{"a": `,
}

func TestAgreesWithKubectl(t *testing.T) {
	for _, text := range trickyYAML {
		agreesWithKubectl(t, []byte(text))
	}
}

func TestAgreesWithKubectlOnFiles(t *testing.T) {
	paths := []string{filepath.Join("..", "..", "..", "test", "cases")}
	if corpus := os.Getenv("CRDGUARD_CORPUS"); corpus != "" {
		paths = append(paths, filepath.Join(corpus, "crds"), filepath.Join(corpus, "resources"))
	}
	files, err := Find(paths, nil)
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file.Name)
		if err != nil {
			t.Fatal(err)
		}
		agreesWithKubectl(t, data)
	}
}

// TestAgreesWithKubectlOnGeneratedYAML builds documents from the pieces whose meaning depends most on their neighbours.
func TestAgreesWithKubectlOnGeneratedYAML(t *testing.T) {
	indents := rapid.SampledFrom([]string{"", "", " ", "  ", "  ", "    ", "      "})
	starts := rapid.SampledFrom([]string{"", "", "", "a: ", "b:", "c: ", "- ", "-", "- d: ", "'e': ", "\"f\":", "é : ", "- - "})
	values := rapid.SampledFrom([]string{
		"", "", "", "x", "x y ", "1", "|", "|-", "|2", ">1-", ">", ">+", "|+ # c", "# c", "x # c", "x#y", "a:b", "'q'", "'q", "q'", "\"q\\", "q\"",
		"[a, b]", "[a,", "b]", "{k: v}", "{k:", "v}", "\t", "x\ty", "-x", "...", "? x", "&a x", "{}", "é",
	})
	line := rapid.Custom(func(t *rapid.T) string {
		return indents.Draw(t, "indent") + starts.Draw(t, "start") + values.Draw(t, "value")
	})
	compared := 0
	for seed := range 20_000 {
		lines := rapid.SliceOfN(line, 1, 5).Example(seed)
		if agreesIfComparable(t, []byte("k: "+values.Example(seed)+"\n"+strings.Join(lines, "\n")+"\n")) {
			compared++
		}
	}
	if compared < 1000 {
		t.Errorf("compared only %d documents, too few to show anything", compared)
	}
}

// knownDifference matches a CR that is not part of a CRLF, which we always take for the end of a line.
var knownDifference = regexp.MustCompile(`\r([^\n]|$)`)

func FuzzAgreesWithKubectl(f *testing.F) {
	for _, text := range trickyYAML {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// On a few bytes that only look like JSON, kubectl fails where it would take a longer text for YAML.
		if !json.Valid(data) || !bytes.HasPrefix(data, []byte("{")) {
			data = append([]byte("k: v\n"), data...)
		}
		agreesIfComparable(t, data)
	})
}

// agreesIfComparable is agreesWithKubectl where kubectl has one answer, and reports whether it has.
func agreesIfComparable(t *testing.T, data []byte) bool {
	t.Helper()
	// Of keys that differ only until they are converted, such as 1 and "1", kubectl keeps one at random.
	_, problem := asWeRead(t, data)
	if knownDifference.Match(data) || problem != nil && (problem.tolerated || !isYAML(data)) {
		return false
	}
	agreesWithKubectl(t, data)
	return true
}

// isYAML asks kubectl's library about all of data. kubectl itself stops at a document's end, whatever follows.
func isYAML(data []byte) bool {
	for decoder := yamlv2.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(any)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
