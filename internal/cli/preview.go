package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/crdguard/crdguard/internal/judge"
	"github.com/crdguard/crdguard/internal/parallel"
	"github.com/crdguard/crdguard/internal/report"
	"github.com/crdguard/crdguard/pkg/check"
)

const formatYAML report.Format = "yaml"

func newPreview() *cobra.Command {
	command := &cobra.Command{
		Use:   "preview PATH...",
		Short: "Print objects as a cluster would store them",
		Long: `Print the objects in files, folders or - as they would be stored: namespace
filled, change-cause stamped and, for custom resources, pruned and defaulted.
Findings go to standard error.`,
		Example: `  crdguard preview --crds config/crd config/samples
  crdguard preview --diff -n shop --old live.yaml app.yaml`,
		Args: needs(pathsArgument),
	}
	o, flags := bindFileOptions(command, formatYAML, report.JSON), command.Flags()
	crds := bindCRDFlags(command, o)
	var input judge.PreviewInput
	old := flags.StringArray("old", nil, "judge as updates of the objects at this `path` (repeatable)")
	flags.BoolVar(&input.Explain, "diff", false, "print only what changes, and why")
	flags.StringVar(&input.Author.User, "author", "", "user `name` for the change-cause")
	flags.StringVar(&input.Author.Manager, "field-manager", "kubectl-client-side-apply", "field manager's `name` for the change-cause")

	command.RunE = func(command *cobra.Command, paths []string) error {
		in := inputs{stdin: command.InOrStdin()}
		input.CheckInput, input.Old = crds.input(&in, paths), in.find(*old...)
		var objects []judge.Previewed
		run, err := o.judgeFiles(command, &in, paths, func(run *judge.Run) (err error) {
			objects, err = run.Preview(command.Context(), input)
			return err
		})
		if err != nil {
			return err
		}
		if err := o.writePreview(command, objects, input.Explain); err != nil {
			return err
		}
		return o.conclude(run, o.toErrors(command))
	}
	return command
}

func (o *options) writePreview(command *cobra.Command, objects []judge.Previewed, changesOnly bool) error {
	out := bufio.NewWriter(command.OutOrStdout())
	var err error
	switch {
	case changesOnly && o.output == report.JSON:
		err = report.WriteJSON(out, changesAsJSON(objects))
	case changesOnly:
		writeChanges(out, objects, o.color.palette(command.OutOrStdout()))
	case o.output == report.JSON:
		err = report.WriteJSON(out, objectsAsJSON(objects))
	default:
		err = writeYAML(command.Context(), out, objects)
	}
	if err != nil {
		return err
	}
	err = out.Flush()
	for _, object := range objects {
		for _, warning := range object.Warnings {
			command.PrintErrln("warning:", report.Printable(report.ObjectName(object.Name)+": "+warning))
		}
	}
	return err
}

// objectsAsJSON follows kubectl: one object stands alone, and any other number is a List.
func objectsAsJSON(objects []judge.Previewed) any {
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	if len(items) == 1 {
		return items[0]
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}

// writeYAML uses kubectl's YAML library, which quotes just what kubectl would otherwise misread.
func writeYAML(ctx context.Context, out io.Writer, objects []judge.Previewed) error {
	texts, err := parallel.Map(ctx, objects, func(object judge.Previewed) ([]byte, error) { return yamlv2.Marshal(object.Object) })
	for i, text := range texts {
		if i > 0 {
			fmt.Fprintln(out, "---")
		}
		fmt.Fprintf(out, "%s", text)
	}
	return err
}

func writeChanges(out io.Writer, objects []judge.Previewed, palette report.Palette) {
	for _, object := range objects {
		if len(object.Changes) > 0 {
			fmt.Fprintln(out, palette.Paint(report.Bold, report.Printable(report.ObjectName(object.Name))))
		}
		for _, change := range object.Changes {
			style, sign, value := report.Yellow, "~", report.Inline(change.Before)+" -> "+report.Inline(change.After)
			if change.Added {
				style, sign, value = report.Green, "+", report.Inline(change.After)
			} else if change.Removed {
				style, sign, value = report.Red, "-", report.Inline(change.Before)
			}
			fmt.Fprintf(out, "  %s  # %s\n", palette.Paint(style, report.Printable(sign+" "+change.At.String()+": "+value)), change.Reason)
		}
	}
}

func changesAsJSON(objects []judge.Previewed) any {
	type change struct {
		Path   []string `json:"path"`
		Before *any     `json:"before,omitempty"`
		After  *any     `json:"after,omitempty"`
		Reason string   `json:"reason"`
	}
	type changed struct {
		Object  *check.Object `json:"object"`
		Changes []change      `json:"changes"`
	}
	all := make([]changed, len(objects))
	for i, object := range objects {
		all[i] = changed{object.Name, make([]change, len(object.Changes))}
		for j, c := range object.Changes {
			one := &all[i].Changes[j]
			if one.Path, one.Reason = c.At, c.Reason; !c.Added {
				one.Before = &c.Before
			}
			if !c.Removed {
				one.After = &c.After
			}
		}
	}
	return map[string]any{"objects": all}
}
