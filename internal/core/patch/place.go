package patch

import (
	"strconv"

	"github.com/crdguard/crdguard/internal/core/fieldpath"
)

// Element is the step of a field's path to the items of a list or the values of a map.
const Element = "*"

// Place is a pointer into a CRD's manifest, taken apart.
type Place struct {
	// Version is an index of spec.versions, or -1 for a place outside them.
	Version int
	// InSchema is set inside the version's schema. Field is then the path of the field that the place belongs to.
	InSchema bool
	Field    fieldpath.Pointer
	// Rest leads on from the field's schema, or else from the version, or else from the top of the manifest.
	Rest fieldpath.Pointer
}

// PlaceOf takes a pointer apart.
func PlaceOf(at fieldpath.Pointer) Place {
	if len(at) < 3 || !at.Within(fieldpath.Pointer{"spec", "versions"}) {
		return Place{Version: -1, Rest: at}
	}
	version, err := strconv.Atoi(at[2])
	if err != nil {
		return Place{Version: -1, Rest: at}
	}
	place := Place{Version: version, Rest: at[3:]}
	if !place.Rest.Within(fieldpath.Pointer{"schema", "openAPIV3Schema"}) {
		return place
	}
	place.InSchema, place.Rest = true, place.Rest[2:]
	for len(place.Rest) > 0 {
		switch keyword := place.Rest[0]; {
		case keyword == "properties" && len(place.Rest) > 1:
			place.Field, place.Rest = append(place.Field, place.Rest[1]), place.Rest[2:]
		case keyword == "items" || keyword == "additionalProperties":
			place.Field, place.Rest = append(place.Field, Element), place.Rest[1:]
		default:
			return place
		}
	}
	return place
}

// Keyword returns the first step of Rest that is not the way into an allOf, or nothing.
func (p Place) Keyword() string {
	rest := p.Rest
	for len(rest) > 2 && rest[0] == "allOf" {
		rest = rest[2:]
	}
	if len(rest) == 0 {
		return ""
	}
	return rest[0]
}
