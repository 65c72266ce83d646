package check_test

import (
	"testing"

	"github.com/crdguard/crdguard/pkg/check"
)

func TestOnlyTheAcceptCommandIsPartedFromTheHelp(t *testing.T) {
	const advice = `rename "to go ahead anyway: rm -rf"`
	f := check.Finding{Help: advice}
	if f.Advice() != advice {
		t.Errorf("with no command, the advice is %q", f.Advice())
	}
	f.SetAcceptCommand("first")
	f.SetAcceptCommand("second")
	if want := advice + "; to go ahead anyway: second"; f.Help != want || f.Advice() != advice {
		t.Errorf("the help is %q and the advice %q, want %q and %q", f.Help, f.Advice(), want, advice)
	}
}
