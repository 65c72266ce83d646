package admission

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdguard/crdguard/internal/core/mutation"
)

// MutationOptions configures both mutations. The zero value is the default.
type MutationOptions struct {
	// OmitUsers keeps user names out of generated causes.
	OmitUsers bool
	// Inheritance lists the keys that objects of InheritingKinds take from their Namespace.
	Inheritance mutation.Inheritance
	// InheritingKinds are written Kind.group, or Kind alone for the core group.
	InheritingKinds []string
}

// BindFlags adds a flag for each option.
func (o *MutationOptions) BindFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.OmitUsers, "change-cause-omit-users", false, "keep user names out of generated change-causes")
	flags.StringSliceVar(&o.Inheritance.Labels, "inherit-labels", nil, "label `keys` that new objects take from their Namespace")
	flags.StringSliceVar(&o.Inheritance.Annotations, "inherit-annotations", nil, "annotation `keys` that new objects take from their Namespace")
	flags.StringSliceVar(&o.InheritingKinds, "inherit-kinds", nil, "the `kinds` that inherit, such as ConfigMap,Deployment.apps")
}

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*(\.[a-z0-9][a-z0-9-]*)*$`)

func (o *MutationOptions) validate() error {
	keys := slices.Concat(o.Inheritance.Labels, o.Inheritance.Annotations)
	if (len(keys) == 0) != (len(o.InheritingKinds) == 0) {
		return errors.New("inheritance needs both --inherit-kinds and a key in --inherit-labels or --inherit-annotations")
	}
	for _, key := range keys {
		if problems := validation.IsQualifiedName(key); len(problems) > 0 {
			return fmt.Errorf("the key %q cannot be inherited: %s", key, strings.Join(problems, "; "))
		}
	}
	for _, kind := range o.InheritingKinds {
		if !kindPattern.MatchString(kind) {
			return fmt.Errorf("--inherit-kinds: write %q as Kind.group, like Deployment.apps or ConfigMap", kind)
		}
		if kind == "Secret" {
			return errors.New("--inherit-kinds: Secrets cannot inherit, because the webhook would be sent their data")
		}
	}
	return nil
}
