// Package common holds types that APIs share.
package common

// Limits is a range.
// +kubebuilder:validation:XValidation:message="least, if set, must not be above most",rule=`self.least <= self.most`
type Limits struct {
	Least *int32 `json:"least,omitempty"`
	Most  *int32 `json:"most,omitempty"`
}

// +kubebuilder:validation:Pattern=`^[0-9]+s|Never$`

// Timeout is a number of seconds, or Never.
type Timeout string

// Routes maps paths to hosts.
type Routes map[string]Host

// Host is a name.
type Host string
