// Package revision reads files as a Git revision has them, and leaves the work tree and its index alone.
package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Checkout is a copy of some paths at a revision, in a temporary folder.
type Checkout struct {
	// Paths holds the copy of each path that the revision has.
	Paths []string

	name, folder string
}

// Read copies paths of one repository as they are at a revision. The caller must Remove the copy.
func Read(ctx context.Context, name string, paths []string) (*Checkout, error) {
	repo, err := repositoryOf(ctx, paths[0])
	if err != nil {
		return nil, fmt.Errorf("%s is no file or folder, and cannot be a Git revision: %w", name, err)
	}
	commit, err := repo.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, each := range paths {
		relative, err := repo.relative(each)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, relative)
	}

	folder, err := os.MkdirTemp("", "crdguard-")
	if err != nil {
		return nil, err
	}
	checkout := &Checkout{name: name, folder: folder}
	if err := repo.copy(ctx, commit, wanted, checkout); err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s: %w", name, err), checkout.Remove())
	}
	for _, relative := range wanted {
		copied := filepath.Join(checkout.tree(), filepath.FromSlash(relative))
		if _, err := os.Stat(copied); err == nil {
			checkout.Paths = append(checkout.Paths, copied)
		}
	}
	return checkout, nil
}

func (c *Checkout) tree() string { return filepath.Join(c.folder, "tree") + string(filepath.Separator) }

// Remove deletes the copy.
func (c *Checkout) Remove() error { return os.RemoveAll(c.folder) }

// Rename replaces the paths of copied files in a text with the names that git show takes, such as v1.2.0:config/crd.yaml.
func (c *Checkout) Rename(text string) string { return strings.ReplaceAll(text, c.tree(), c.name+":") }

type repository struct{ root string }

func repositoryOf(ctx context.Context, file string) (repository, error) {
	folder := file
	if info, err := os.Stat(file); err != nil || !info.IsDir() {
		folder = filepath.Dir(file)
	}
	root, err := repository{folder}.git(ctx, nil, "", "rev-parse", "--show-toplevel")
	return repository{strings.TrimRight(root, "\r\n")}, err
}

func (r repository) git(ctx context.Context, env []string, input string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs", "-C", r.root}, args...)...)
	var stderr bytes.Buffer
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), env...), strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(output), nil
}

func (r repository) resolve(ctx context.Context, name string) (commit string, _ error) {
	commit, err := r.git(ctx, nil, "", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err == nil {
		return strings.TrimSpace(commit), nil
	}
	shallow, err := r.git(ctx, nil, "", "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(shallow) == "true" {
		return "", fmt.Errorf("%s is no file or folder, and no revision in this shallow clone; "+
			"run git fetch --unshallow --tags, or set fetch-depth: 0 on actions/checkout", name)
	}
	return "", fmt.Errorf("%s is no file or folder, and no revision in this clone; "+
		"run git fetch --tags, and name a remote's branch like origin/main", name)
}

// relative returns a path as Git names it.
func (r repository) relative(file string) (string, error) {
	absolute, err := filepath.Abs(file)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(r.root, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the repository at %s", file, r.root)
	}
	return filepath.ToSlash(relative), nil
}

// copy goes through an index of its own. git archive would leave out what .gitattributes marks export-ignore.
func (r repository) copy(ctx context.Context, commit string, paths []string, to *Checkout) error {
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(to.folder, "index")}
	if _, err := r.git(ctx, env, "", "read-tree", "--no-sparse-checkout", commit); err != nil {
		return err
	}
	entries, err := r.list(ctx, commit, paths)
	if err == nil && slices.ContainsFunc(entries, entry.refersElsewhere) {
		entries, err = r.list(ctx, commit, nil)
	}
	if err != nil {
		return err
	}
	var names strings.Builder
	for _, e := range entries {
		if e.mode != submoduleMode && path.Ext(e.name) != ".go" {
			names.WriteString(e.name + "\x00")
		}
	}
	_, err = r.git(ctx, env, names.String(), "checkout-index", "-z", "--stdin", "--prefix="+to.tree())
	return err
}

const linkMode, submoduleMode = "120000", "160000"

type entry struct{ mode, name string }

// refersElsewhere reports whether reading a file may take others from anywhere in the repository.
func (e entry) refersElsewhere() bool {
	return e.mode == linkMode || strings.HasPrefix(strings.ToLower(path.Base(e.name)), "kustomization")
}

func (r repository) list(ctx context.Context, commit string, paths []string) ([]entry, error) {
	output, err := r.git(ctx, nil, "", append([]string{"ls-tree", "-r", "-z", commit, "--"}, paths...)...)
	var entries []entry
	for line := range strings.SplitSeq(output, "\x00") {
		if info, name, found := strings.Cut(line, "\t"); found {
			mode, _, _ := strings.Cut(info, " ")
			entries = append(entries, entry{mode, name})
		}
	}
	return entries, err
}
