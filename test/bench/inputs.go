package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/crdguard/crdguard/test/checkout"
	"github.com/crdguard/crdguard/test/controlplane"
)

// inputs makes what the workloads read, each thing once and only when it is asked for.
// Its methods return paths; the first failure is kept in err, for prepare to return.
type inputs struct {
	dir string
	err error
	// plane is the control plane of the current workload, if it has one.
	plane *controlplane.Plane
}

func newInputs() (*inputs, error) {
	dir, err := os.MkdirTemp("", "crdguard-bench-")
	if err != nil {
		return nil, err
	}
	return &inputs{dir: dir}, nil
}

func (in *inputs) close(keep bool) {
	in.stopPlane()
	if keep {
		log.Print("the inputs are in ", in.dir)
	} else if err := os.RemoveAll(in.dir); err != nil {
		log.Print(err)
	}
}

func (in *inputs) stopPlane() {
	if in.plane != nil {
		in.plane.Stop()
		in.plane = nil
	}
}

func (in *inputs) must(path string, err error) string {
	if in.err == nil {
		in.err = err
	}
	return path
}

// made returns a path in the inputs' folder, after calling write if nothing is there yet.
func (in *inputs) made(name string, write func(path string) error) string {
	path := filepath.Join(in.dir, name)
	if _, err := os.Stat(path); err == nil || in.err != nil {
		return path
	}
	return in.must(path, write(path))
}

// madeFrom is made, for something derived from the CRDs at source.
func (in *inputs) madeFrom(source, name string, write func(path string, crds []object) error) string {
	return in.made(name, func(path string) error {
		crds, err := readCRDs(source)
		if err != nil {
			return err
		}
		return write(path, crds)
	})
}

func (in *inputs) corpus(path string) string {
	return filepath.Join(in.must(controlplane.CorpusDir()), path)
}

func caseFile(path string) string { return filepath.Join(checkout.Root(), "test", "cases", path) }

func (in *inputs) routeCRD() string {
	return in.corpus("crds/gateway-api/gateway.networking.k8s.io_httproutes.yaml")
}

func (in *inputs) routes(count int) string {
	return in.made(fmt.Sprintf("routes-%d.yaml", count), func(path string) error { return writeYAML(path, makeRoutes(count)...) })
}

// narrowedRouteCRD allows fewer host names, but as many as any of the routes has. Only a replay of all of them shows that.
func (in *inputs) narrowedRouteCRD() string {
	return in.madeFrom(in.routeCRD(), "narrowed.yaml", func(path string, crds []object) error {
		for _, version := range versionsOf(crds[0]) {
			at(schemaOf(version), "properties", "spec", "properties", "hostnames")["maxItems"] = 8
		}
		return writeYAML(path, crds[0])
	})
}

// tenfold copies CRDs into ten API groups. Each copy's rules get one more
// trailing space, or a cache of compiled rules would do nine tenths of the work.
func (in *inputs) tenfold(source, name string) string {
	return in.madeFrom(source, name, func(dir string, crds []object) error {
		for _, crd := range crds {
			spec := at(crd, "spec")
			group := spec["group"]
			for n := range 10 {
				spec["group"] = fmt.Sprintf("copy%d.%s", n, group)
				name := fmt.Sprintf("%s.%s", at(spec, "names")["plural"], spec["group"])
				at(crd, "metadata")["name"] = name
				walk(spec, func(o object) {
					if rule, ok := o["rule"].(string); ok {
						o["rule"] = rule + " "
					}
				})
				if err := writeYAML(filepath.Join(dir, name+".yaml"), crd); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// releases returns two folders: the oldest and the newest release of each project in the corpus.
func (in *inputs) releases() (oldest, newest string) {
	upgrades := in.corpus("upgrades")
	dir := in.made("releases", func(dir string) error {
		projects, err := os.ReadDir(upgrades)
		if err != nil {
			return err
		}
		for _, project := range projects {
			// The experimental channel repeats the names of the standard one.
			if strings.HasSuffix(project.Name(), "-experimental") {
				continue
			}
			if err := copyEnds(filepath.Join(upgrades, project.Name()), dir); err != nil {
				return err
			}
		}
		return nil
	})
	return filepath.Join(dir, "old"), filepath.Join(dir, "new")
}

func copyEnds(project, dir string) error {
	releases, err := os.ReadDir(project)
	if err != nil {
		return err
	}
	byVersion := func(a, b os.DirEntry) int {
		order, _ := version.MustParseGeneric(a.Name()).Compare(b.Name())
		return order
	}
	for end, release := range map[string]os.DirEntry{"old": slices.MinFunc(releases, byVersion), "new": slices.MaxFunc(releases, byVersion)} {
		if err := os.CopyFS(filepath.Join(dir, end, filepath.Base(project)), os.DirFS(filepath.Join(project, release.Name()))); err != nil {
			return err
		}
	}
	return nil
}

// jsonSchemas converts the corpus for kubeconform, which cannot read CRDs. As in
// that project's own converter, objects below the root refuse unknown fields.
func (in *inputs) jsonSchemas() string {
	return in.madeFrom(in.corpus("crds"), "schemas", func(dir string, crds []object) error {
		for _, crd := range crds {
			for _, version := range versionsOf(crd) {
				schema := schemaOf(version)
				walk(schema["properties"], func(o object) {
					if o["type"] == "object" && o["properties"] != nil && o["additionalProperties"] == nil {
						o["additionalProperties"] = false
					}
				})
				text, err := json.Marshal(schema)
				if err != nil {
					return err
				}
				spec := at(crd, "spec")
				name := strings.ToLower(fmt.Sprintf("%s/%s_%s.json", spec["group"], at(spec, "names")["kind"], version["name"]))
				if err := writeFile(filepath.Join(dir, name), text); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
