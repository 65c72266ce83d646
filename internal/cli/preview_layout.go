package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/core/text"
)

// previewLayout is one of preview's outputs: how to render an object, and how to put the results together.
type previewLayout struct {
	render func(run.Previewed) ([]byte, error)
	join   func(io.Writer, [][]byte) error
}

func (s *Session) previewLayout(command *cobra.Command, changesOnly bool) previewLayout {
	switch {
	case changesOnly && s.Output == report.JSON:
		return previewLayout{changesAsJSON, func(out io.Writer, texts [][]byte) error {
			return report.WriteJSON(out, map[string]any{"objects": rawJSON(texts)})
		}}
	case changesOnly:
		palette := s.Palette()
		return previewLayout{func(p run.Previewed) ([]byte, error) { return changesAsText(p, palette), nil }, joinWith("")}
	case s.Output == report.JSON:
		return previewLayout{func(p run.Previewed) ([]byte, error) { return json.Marshal(p.Object) }, joinAsList}
	default:
		// kubectl's YAML library quotes just what kubectl would otherwise misread.
		return previewLayout{func(p run.Previewed) ([]byte, error) { return yamlv2.Marshal(p.Object) }, joinWith("---\n")}
	}
}

func (l previewLayout) write(command *cobra.Command, objects []run.Rendered) error {
	texts := make([][]byte, len(objects))
	for i, object := range objects {
		texts[i] = object.Text
		for _, warning := range object.Warnings {
			command.PrintErrln("warning:", text.Printable(report.ObjectName(object.Name)+": "+warning))
		}
	}
	return l.join(command.OutOrStdout(), texts)
}

func joinWith(separator string) func(io.Writer, [][]byte) error {
	return func(out io.Writer, texts [][]byte) error {
		_, err := out.Write(bytes.Join(texts, []byte(separator)))
		return err
	}
}

// joinAsList follows kubectl: one object stands alone, and any other number is a List.
func joinAsList(out io.Writer, texts [][]byte) error {
	items := rawJSON(texts)
	if len(items) == 1 {
		return report.WriteJSON(out, items[0])
	}
	return report.WriteJSON(out, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}

func rawJSON(texts [][]byte) []json.RawMessage {
	raw := make([]json.RawMessage, len(texts))
	for i, text := range texts {
		raw[i] = text
	}
	return raw
}

func changesAsText(object run.Previewed, palette report.Palette) []byte {
	if len(object.Changes) == 0 {
		return nil
	}
	lines := fmt.Appendln(nil, palette.Paint(report.Bold, text.Printable(report.ObjectName(object.Name))))
	for _, change := range object.Changes {
		style, sign, value := report.Yellow, "~", report.Inline(change.Before)+" -> "+report.Inline(change.After)
		if change.Added {
			style, sign, value = report.Green, "+", report.Inline(change.After)
		} else if change.Removed {
			style, sign, value = report.Red, "-", report.Inline(change.Before)
		}
		lines = fmt.Appendf(lines, "  %s  # %s\n", palette.Paint(style, text.Printable(sign+" "+change.At.String()+": "+value)), change.Reason)
	}
	return lines
}

func changesAsJSON(object run.Previewed) ([]byte, error) {
	changes := make([]map[string]any, len(object.Changes))
	for i, change := range object.Changes {
		changes[i] = map[string]any{"path": change.At, "reason": change.Reason}
		if !change.Added {
			changes[i]["before"] = change.Before
		}
		if !change.Removed {
			changes[i]["after"] = change.After
		}
	}
	return json.Marshal(map[string]any{"object": object.Name, "changes": changes})
}
