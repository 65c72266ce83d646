// Package histories holds the verdict on an update to what a real API server does after it.
//
// Each seed makes the history of one CRD: objects are written, and the CRD is updated again and again,
// whatever the verdict. Around each update every operation is tried on every object through every version.
// What counts as harm is decided from the server's answers alone, with none of the code under test.
//
// CRDGUARD_HISTORIES sets the number of histories, and CRDGUARD_FIRST_SEED the seed of the first.
package histories
