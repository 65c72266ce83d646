package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdguard/crdguard/internal/cli/report"
	"github.com/crdguard/crdguard/internal/cli/run"
	"github.com/crdguard/crdguard/internal/core/text"
)

// previewLayout is one of preview's outputs: how to render an object, and how to put the results together.
// join leaves errors to its writer, which keeps the first.
type previewLayout struct {
	render func(run.Previewed) ([]byte, error)
	join   func(*bufio.Writer, []run.Rendered)
}

func (s *Session) previewLayout(changesOnly bool) previewLayout {
	switch {
	case changesOnly && s.Output == report.JSON:
		return previewLayout{changesAsJSON, func(out *bufio.Writer, objects []run.Rendered) {
			fmt.Fprint(out, "{\n  \"objects\": ")
			writeJSONItems(out, objects)
			fmt.Fprint(out, "\n}\n")
		}}
	case changesOnly:
		palette := s.Palette()
		return previewLayout{func(p run.Previewed) ([]byte, error) { return changesAsText(p, palette), nil }, joinWith("")}
	case s.Output == report.JSON:
		return previewLayout{func(p run.Previewed) ([]byte, error) { return printableJSON(p.Object), nil }, joinAsList}
	default:
		return previewLayout{func(p run.Previewed) ([]byte, error) { return printableYAML(p.Object) }, joinWith("---\n")}
	}
}

func (l previewLayout) write(command *cobra.Command, objects []run.Rendered) error {
	for _, object := range objects {
		for _, warning := range object.Warnings {
			command.PrintErrln("warning:", text.Printable(report.ObjectName(object.Name)+": "+warning))
		}
	}
	out := bufio.NewWriter(command.OutOrStdout())
	l.join(out, objects)
	return out.Flush()
}

func joinWith(separator string) func(*bufio.Writer, []run.Rendered) {
	return func(out *bufio.Writer, objects []run.Rendered) {
		for i, object := range objects {
			if i > 0 {
				fmt.Fprint(out, separator)
			}
			fmt.Fprintf(out, "%s", object.Text)
		}
	}
}

// printableJSON returns compact JSON, in which the results wait with a third of the memory.
func printableJSON(value any) []byte { return text.PrintableJSON([]byte(text.ShowWhole(value))) }

// joinAsList follows kubectl: one object stands alone, and any other number is a List.
func joinAsList(out *bufio.Writer, objects []run.Rendered) {
	if len(objects) == 1 {
		fmt.Fprintln(out, indentJSON(objects[0].Text, ""))
		return
	}
	fmt.Fprint(out, "{\n  \"apiVersion\": \"v1\",\n  \"items\": ")
	writeJSONItems(out, objects)
	fmt.Fprint(out, ",\n  \"kind\": \"List\"\n}\n")
}

// writeJSONItems writes an array below a top-level key. An encoder would hold all of its text in memory, twice.
func writeJSONItems(out *bufio.Writer, objects []run.Rendered) {
	if len(objects) == 0 {
		fmt.Fprint(out, "[]")
		return
	}
	const indent = "    "
	separator := "["
	for _, object := range objects {
		fmt.Fprint(out, separator, "\n", indent, indentJSON(object.Text, indent))
		separator = ","
	}
	fmt.Fprint(out, "\n  ]")
}

func indentJSON(compact []byte, prefix string) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, compact, prefix, "  ") // It fails only on what is not JSON.
	return indented.String()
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
	return printableJSON(map[string]any{"object": object.Name, "changes": changes}), nil
}
