package migrate

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdguard/crdguard/internal/cli/writer"
)

// ErrNoBackup stops an accepted loss that has nowhere to be saved.
var ErrNoBackup = errors.New("a loss is accepted, so give --backup DIR, where the affected objects are saved first")

// assignedByServer are the keys of metadata that a create refuses or ignores.
var assignedByServer = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
}

// Backup saves objects in a folder, in files that only their owner can read and that kubectl create takes.
// It never replaces a file, and passes over an object that an earlier run saved in the same state.
type Backup struct {
	Client *writer.Client
	Dir    string
	// Log is told of each file.
	Log func(line string)
}

// SaveLosses saves the objects that a survey found to lose a value.
func (b Backup) SaveLosses(ctx context.Context, c *writer.CRD, survey *Result) error {
	for version, names := range survey.Losing() {
		if err := b.Save(ctx, c, version, names.Has); err != nil {
			return err
		}
	}
	return nil
}

// Save saves the objects for whose name isWanted holds, as they read through a version.
func (b Backup) Save(ctx context.Context, c *writer.CRD, version string, isWanted func(name string) bool) error {
	if err := b.save(ctx, c, version, isWanted); err != nil {
		return fmt.Errorf("back up %s: %w", c.Name(), err)
	}
	return nil
}

func (b Backup) save(ctx context.Context, c *writer.CRD, version string, isWanted func(name string) bool) error {
	if err := os.MkdirAll(b.Dir, 0o700); err != nil {
		return err
	}
	path, saved, err := b.nextFile(c.Name(), version)
	if err != nil {
		return err
	}
	// kubectl passes over a file with this ending, should the process be killed before it is complete.
	file, err := os.CreateTemp(b.Dir, ".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	out, count := bufio.NewWriter(file), 0
	for object, err := range b.Client.Objects(ctx, c, version) {
		if err != nil {
			return err
		}
		if !isWanted(writer.NameOf(object)) {
			continue
		}
		for _, key := range assignedByServer {
			unstructured.RemoveNestedField(object.Object, "metadata", key)
		}
		encoded, err := json.MarshalIndent(object.Object, "", "  ")
		if err != nil {
			return err
		}
		if !saved.Has(sha256.Sum256(encoded)) {
			fmt.Fprintf(out, "%s\n", encoded) // out keeps the first error for Flush.
			count++
		}
	}
	if count == 0 {
		return nil
	}
	if err := errors.Join(out.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	b.Log(fmt.Sprintf("%s: saved %d of its objects in %s", c.Name(), count, path))
	return nil
}

type digest = [sha256.Size]byte

// nextFile returns the first free name for a file of this version, and the objects in those before it.
func (b Backup) nextFile(name, version string) (string, sets.Set[digest], error) {
	saved := sets.New[digest]()
	for number := 1; ; number++ {
		path := filepath.Join(b.Dir, fmt.Sprintf("%.170s_%s_%d.json", name, version, number))
		err := readDigests(path, saved)
		if errors.Is(err, fs.ErrNotExist) {
			return path, saved, nil
		}
		if err != nil {
			return "", nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
}

func readDigests(path string, into sets.Set[digest]) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	for {
		var object json.RawMessage
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		into.Insert(sha256.Sum256(object))
	}
}
