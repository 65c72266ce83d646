package certs

import (
	"crypto/x509"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/crdguard/crdguard/test/seeded"
)

const (
	testName     = "crdguard.crdguard.svc"
	testLifetime = 90 * time.Hour
)

// stepped advances a keyring and passes it through the Secret's format, as the Keeper does.
func stepped(t rapid.TB, ring keyring, rot rotation) keyring {
	t.Helper()
	rot.dnsName, rot.lifetime = testName, testLifetime
	ring, err := ring.advance(rot)
	if err != nil {
		t.Fatal(err)
	}
	data, err := ring.data()
	if err != nil {
		t.Fatal(err)
	}
	return readKeyring(data, testName, rot.now)
}

func trusts(cas []*x509.Certificate, p *pair) bool { return slices.ContainsFunc(cas, p.ca.Equal) }

func TestRotationTakesThreeSteps(t *testing.T) {
	start := time.Now()
	first := stepped(t, keyring{}, rotation{now: start})
	ring := first
	for _, step := range []struct {
		name        string
		after       time.Duration
		settled     bool
		servesFirst bool
		trusted     int
	}{
		{"not due", 59 * time.Hour, true, true, 1},
		{"due", 61 * time.Hour, true, true, 2},
		{"new CA not yet known", 62 * time.Hour, false, true, 2},
		{"switch", 63 * time.Hour, true, false, 2},
		{"switch not yet known", 64 * time.Hour, false, false, 2},
		{"retire", 65 * time.Hour, true, false, 1},
	} {
		ring = stepped(t, ring, rotation{now: start.Add(step.after), settled: step.settled})
		if got := ring.serving.Leaf.Equal(first.serving.Leaf); got != step.servesFirst || len(ring.trusted()) != step.trusted {
			t.Fatalf("%s: serves the first pair: %t, trusts %d CAs; want %t, %d", step.name, got, len(ring.trusted()), step.servesFirst, step.trusted)
		}
	}
}

// Replicas and API servers each lag by at most one settled step, so any mix of their views must verify.
func TestEveryViewSinceTheLastSettledOneVerifies(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		now := time.Now()
		ring := stepped(t, keyring{}, rotation{now: now})
		views := []keyring{ring}
		for i := range 30 {
			now = now.Add(time.Duration(rapid.IntRange(0, 4).Draw(t, "hours")) * time.Hour)
			rot := rotation{now: now, settled: i%3 == 0 || rapid.Bool().Draw(t, "settled")}
			rot.forced = i < 6 && rapid.Bool().Draw(t, "forced")
			if rot.settled {
				views = []keyring{ring}
			}
			ring = stepped(t, ring, rot)
			views = append(views, ring)
			for _, replica := range views {
				for _, apiServer := range views {
					if !trusts(apiServer.trusted(), replica.serving) {
						t.Fatalf("step %d: a replica may serve a pair that an API server does not trust", i)
					}
				}
			}
		}
	})
}

func TestUnusablePairsAreReplaced(t *testing.T) {
	now := time.Now()
	data, err := stepped(t, keyring{}, rotation{now: now}).data()
	if err != nil {
		t.Fatal(err)
	}
	for name, ring := range map[string]keyring{
		"expired":         readKeyring(data, testName, now.Add(testLifetime+time.Second)),
		"another Service": readKeyring(data, "other.crdguard.svc", now),
		"key missing":     readKeyring(map[string][]byte{"tls.crt": data["tls.crt"]}, testName, now),
		"not PEM":         readKeyring(map[string][]byte{"tls.crt": []byte("x"), "tls.key": []byte("y"), "ca.crt": []byte("z")}, testName, now),
	} {
		if ring.serving != nil {
			t.Errorf("%s: the pair was taken as usable", name)
		}
		if stepped(t, ring, rotation{now: now}).serving == nil {
			t.Errorf("%s: no pair was issued", name)
		}
	}
}
