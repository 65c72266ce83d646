package apiserver

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdguard/crdguard/internal/core/schema"
)

var (
	tooLong = regexp.MustCompile(`^may not be more than (\d+) bytes?$`)
	oneUnit = regexp.MustCompile(`^(may not be more than 1 byte|must have at most 1 item)$`)
)

// reword changes an error of the linked validators, in place, to the release's wording.
func reword(err *field.Error, release schema.Release) {
	if err.Type == field.ErrorTypeTooLong && !release.Has(schema.TooLongInBytes) {
		wording := "may not be longer than $1"
		if strings.HasSuffix(err.Field, "metadata.annotations") {
			wording = "must have at most $1 bytes"
		}
		setDetail(err, tooLong.ReplaceAllString(err.Detail, wording))
	}
	if (err.Type == field.ErrorTypeTooLong || err.Type == field.ErrorTypeTooMany) && !release.Has(schema.SingularUnits) {
		setDetail(err, oneUnit.ReplaceAllString(err.Detail, "${1}s"))
	}
	if !release.Has(schema.ValuesAsJSON) {
		showInGoSyntax(err)
	}
}

// showInGoSyntax moves a list or object into the detail, since the linked code would print it as JSON.
// Values of other types stay as they are: the release prints their addresses.
func showInGoSyntax(err *field.Error) {
	switch err.BadValue.(type) {
	case nil:
		err.BadValue = "null"
	case map[string]any, []any, []string:
		shown := fmt.Sprintf("%#v", err.BadValue)
		if err.Detail != "" {
			shown += ": " + err.Detail
		}
		err.BadValue = field.OmitValueType{}
		setDetail(err, shown)
	}
}

// rewordedFrom starts the Origin of an error whose detail was changed, and is followed by the linked detail.
const rewordedFrom = "reworded from: "

func setDetail(err *field.Error, detail string) {
	err.Origin, err.Detail = rewordedFrom+NewestDetail(err), detail
}

// NewestDetail returns an error's detail as the newest release words it, and so is the same for every release.
func NewestDetail(err *field.Error) string {
	if detail, found := strings.CutPrefix(err.Origin, rewordedFrom); found {
		return detail
	}
	return err.Detail
}
