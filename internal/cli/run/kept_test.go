package run

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/internal/cli/manifest"
	"github.com/crdguard/crdguard/internal/core/jsonvalue"
	"github.com/crdguard/crdguard/internal/core/schema"
	"github.com/crdguard/crdguard/pkg/crd"
)

func parsed(t *testing.T, text string) *manifest.Document {
	t.Helper()
	decoded, err := manifest.TextPart("apiVersion: a/v1\nkind: A\n" + text).Decode()
	if err != nil || len(decoded.Documents) != 1 {
		t.Fatalf("got %v and %v", decoded, err)
	}
	return decoded.Documents[0]
}

func TestSuppliedValuesAreKeptWithinTheBudget(t *testing.T) {
	document := parsed(t, "from: file\nlargest: 9223372036854775807\n")
	document.Object["from"] = "memory"
	var run Runner
	ofReviewed, within := run.reloader(document, reviewed), run.reloader(document, supplied)
	run.keptBytes.Store(maxKeptBytes)
	beyond := run.reloader(document, supplied)
	for _, step := range []struct {
		name, want string
		reload     func() (map[string]any, error)
	}{{"reviewed", "file", ofReviewed}, {"first use", "memory", within}, {"second use", "memory", within}, {"over budget", "file", beyond}} {
		object, err := step.reload()
		if err != nil || object["from"] != step.want || object["largest"] != int64(1<<63-1) {
			t.Errorf("%s: got %v and %v, want the values from %s", step.name, object, err, step.want)
		}
		clear(object)
	}
}

func TestOnlyTheDescriptionsOfFieldsAreDropped(t *testing.T) {
	const definition = `spec: {versions: [{schema: {openAPIV3Schema: {DESCRIPTION properties: {
  description: {DESCRIPTION default: {description: kept}},
  list: {description: 1, items: {DESCRIPTION additionalProperties: {DESCRIPTION enum: [{description: kept}]}}}}}}}]}`
	got := parsed(t, strings.ReplaceAll(definition, "DESCRIPTION", "description: dropped,")).Object
	dropDescriptions(got)
	if changes := jsonvalue.Changes(parsed(t, strings.ReplaceAll(definition, "DESCRIPTION", "")).Object, got); len(changes) > 0 {
		t.Errorf("got the differences %v", changes)
	}
}

func TestACRDIsLoadedAtMostTwiceAndABrokenOneOnce(t *testing.T) {
	broken := errors.New("broken")
	for wantErr, wantLoads := range map[error]int{nil: 2, broken: 1} {
		var kept loadedCRD
		loads := 0
		load := func() (*crd.CRD, error) {
			loads++
			if wantErr != nil {
				return nil, wantErr
			}
			return (*crd.CRD)(schema.NewHandle(&schema.CRD{})), nil
		}
		for range 5 {
			if decoded, err := kept.get(load); !errors.Is(err, wantErr) || (decoded == nil) != (wantErr != nil) {
				t.Fatalf("got %v and %v", decoded, err)
			}
			runtime.GC()
		}
		if loads != wantLoads {
			t.Errorf("with the error %v: loaded %d times, want %d", wantErr, loads, wantLoads)
		}
	}
}
