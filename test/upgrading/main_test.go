package upgrading

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/crdguard/crdguard/test/controlplane"
	"github.com/crdguard/crdguard/test/install"
)

func TestMain(m *testing.M) {
	// The scenarios spend most of their time in the commands' own waits. The command line can still say otherwise.
	if err := flag.Set("test.parallel", "8"); err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// TestUpgrading runs every scenario on one control plane, each in an API group of its own.
func TestUpgrading(t *testing.T) {
	plane := controlplane.New(t, controlplane.Options{})
	install.New(t, plane, "--set", "replicaCount=1")
	for name, scenario := range map[string]func(*site){
		"install":               installAndRepeat,
		"refused-set":           refusedSetChangesNothing,
		"refused-by-server":     serverRefusalChangesNothing,
		"broken-input":          brokenInputChangesNothing,
		"dropped-version":       droppedStoredVersion,
		"dropped-with-webhook":  droppedVersionAndWebhook,
		"managers-only":         removedVersionInManagedFields,
		"accepted-loss":         acceptedLoss,
		"token-of-diff":         tokenOfDiffIsAccepted,
		"guard-out-of-time":     verifiedWritePassesTheGuard,
		"injected":              injectedValuesStay,
		"removed-keys":          removedKeysGo,
		"put-back":              failedWritePutsBack,
		"put-back-after-writes": putBackKeepsNewData,
		"lossy":                 lossyWebhookIsRefused,
		"lossy-without-proxy":   lossyWebhookIsFoundAfterTheMove,
		"lossy-plain-move":      plainMoveIsTried,
		"webhook-down":          silentWebhookIsRefused,
		"racing-writers":        writersRaceTheMigration,
		"killed":                killedAtEachWrite,
		"killed-with-loss":      killedAfterAnAcceptedLoss,
		"migrate":               migrateRewritesAndTrims,
		"migrate-damage":        migrateLeavesDamageAlone,
		"migrate-lossy":         migrateTriesTheWebhook,
		"migrate-faults":        migrateSurvivesFaults,
		"migrate-refused":       migrateSurvivesRefusals,
		"migrate-mutated":       migrateAvoidsMutation,
		"migrate-moved":         migrateNoticesAMove,
		"migrate-gone":          migrateRepairsManagers,
		"helm":                  helmBeforeTheRelease,
		"helm-job":              helmPreUpgradeJob,
		"helm-half-done":        halfDoneHelm,
		"git":                   gitDriven,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newSite(t, plane, strings.ToLower(name)))
		})
	}
}
