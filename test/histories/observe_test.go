package histories

// operation is something that a client does with a stored object.
type operation string

const (
	read            operation = "a read"
	label           operation = "a label"
	removeFinalizer operation = "removing a finalizer"
	writeStatus     operation = "a status write"
	keepStatus      operation = "a write of the same status"
	readScale       operation = "a scale read"
	createAgain     operation = "creating it again"
	serverSideApply operation = "server-side apply"
)

var operations = []operation{read, label, removeFinalizer, writeStatus, keepStatus, readScale, createAgain, serverSideApply}

// answers holds what the API server said to each operation through one version. One that does not apply is left out.
type answers map[operation]answer

// observation is one object under one revision of the CRD, by served version.
type observation map[string]answers

// observe tries every operation. All writes are dry runs, which go through conversion and the storage codec as real ones do.
func (s *server) observe(d definition, name string) observation {
	seen := observation{}
	for _, v := range d.served() {
		got := answers{read: s.get(v, name)}
		seen[v.name] = got
		view := got[read].body
		if view == nil {
			continue
		}
		labelled := object{"labels": object{"probe": "true"}}
		got[label] = s.patch(v, name, object{"metadata": labelled}, true)
		got[removeFinalizer] = s.patch(v, name, object{"metadata": object{"finalizers": nil}}, true)
		got[createAgain] = s.create(v, s.widget(v, object{"name": name + "-again"}, view), true)
		labelled["name"] = name
		got[serverSideApply] = s.apply(v, name, "probe", s.widget(v, labelled, nil), true)
		if view["status"] != nil {
			got[writeStatus] = s.patchStatus(v, name, object{heartbeat: int64(99)}, true)
			got[keepStatus] = s.patchStatus(v, name, object{}, true)
		}
		if v.scale != nil {
			got[readScale] = s.get(v, name, "scale")
		}
	}
	return seen
}

func (o observation) view(v *version) object { return o[v.name][read].body }

func (o observation) worksSomewhere(op operation) bool {
	for _, got := range o {
		if got[op].ok() {
			return true
		}
	}
	return false
}
