package token

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kind is a kind of harm, and its letter in a limited token.
type Kind byte

// The kinds of harm. Other is a finding that only a policy makes an error.
const (
	Other      Kind = 'o'
	Unverified Kind = 'u'
	Invalid    Kind = 'i'
	DataLost   Kind = 'l'
	Frozen     Kind = 'f'
)

// Uncounted is the Count of a harm to an unknown number of objects.
const Uncounted = -1

// Harm is what one change does to a number of objects.
type Harm struct {
	// Change tells the changes of one subject apart.
	Change int
	Kind   Kind
	Count  int
}

// isCoveredBy reports whether a reader who accepted one harm has accepted this one.
func (h Harm) isCoveredBy(shown Harm) bool {
	milder := h.Kind == Invalid && (shown.Kind == DataLost || shown.Kind == Frozen) ||
		h.Kind == Unverified && shown.Kind != Other
	if h.Change != shown.Change || h.Kind != shown.Kind && !milder {
		return false
	}
	// Objects come and go between a denial and the next try.
	const fewMore = 2
	return shown.Count == Uncounted || h.Count != Uncounted && h.Count <= shown.Count+shown.Count/4+fewMore
}

// Portable returns the token that has no limits. Its first letter keeps YAML from reading it as a number.
func (s Subject) Portable() string { return "p" + s.portable }

const lifetime = 24 * time.Hour

// Limited returns a token that covers these harms and no others, until the last full hour within a day.
func (s Subject) Limited(harms []Harm, now time.Time) string {
	var limits strings.Builder
	fmt.Fprintf(&limits, "h%d", now.Add(lifetime).Unix()/secondsPerHour)
	for _, harm := range harms {
		fmt.Fprintf(&limits, "c%d%c", harm.Change, harm.Kind)
		if harm.Count != Uncounted {
			fmt.Fprint(&limits, harm.Count)
		}
	}
	return s.sign(limits.String())
}

const secondsPerHour = 3600

// sign puts the limits into the digest too, so that a token which is cut short accepts nothing.
func (s Subject) sign(limits string) string {
	return "d" + Digest(s.portable, s.local, limits) + limits
}

var (
	limitedForm = regexp.MustCompile(`^d[0-9a-f]{16}(h(\d{1,9})(.*))$`)
	harmForm    = regexp.MustCompile(`c(\d{1,9})([a-z])(\d{0,15})`)
	// firstForm is that of format version 1. It held neither the version of a change nor its outcome.
	firstForm = regexp.MustCompile(`^t[0-9a-f]{12}$`)
)

// Check reports whether a token accepts the harms. If it does not and a user may expect it to, why says why not.
func (s Subject) Check(token string, harms []Harm, now time.Time) (accepts bool, why string) {
	if token == s.Portable() {
		return true, ""
	}
	if firstForm.MatchString(token) {
		return false, fmt.Sprintf("the token %s is of an earlier format, which could accept more than its reader was shown, and accepts nothing", token)
	}
	parts := limitedForm.FindStringSubmatch(token)
	if parts == nil || token != s.sign(parts[1]) {
		return false, ""
	}
	if HasLapsed(token, now) {
		return false, "the token for this change has lapsed, as one from a denial does after a day"
	}
	shown := parseHarms(parts[3])
	for _, harm := range harms {
		if !slices.ContainsFunc(shown, harm.isCoveredBy) {
			return false, "the token for this change was given for a milder outcome, or for fewer objects"
		}
	}
	return true, ""
}

// HasLapsed reports whether the token is a limited one whose time is over.
func HasLapsed(token string, now time.Time) bool {
	parts := limitedForm.FindStringSubmatch(token)
	if parts == nil {
		return false
	}
	lastHour, _ := strconv.ParseInt(parts[2], 10, 64)
	return !now.Before(time.Unix(lastHour*secondsPerHour, 0))
}

func parseHarms(limits string) (harms []Harm) {
	for _, parts := range harmForm.FindAllStringSubmatch(limits, -1) {
		harm := Harm{Kind: Kind(parts[2][0]), Count: Uncounted}
		harm.Change, _ = strconv.Atoi(parts[1])
		if parts[3] != "" {
			harm.Count, _ = strconv.Atoi(parts[3])
		}
		harms = append(harms, harm)
	}
	return harms
}
