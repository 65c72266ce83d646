package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/operator/api/common"
)

// +kubebuilder:object:root=true

// Widget is a thing.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   WidgetSpec   `json:"spec,omitempty"`
	Status WidgetStatus `json:"status,omitempty"`
}

// WidgetSpec is what is wanted of a Widget.
// +kubebuilder:validation:XValidation:rule="self.tier != \"remote\" || has(self.zone)",message="a remote tier needs a zone"
type WidgetSpec struct {
	common.Limits `json:",inline"`

	// +kubebuilder:validation:MaxLength=16
	Tier string `json:"tier,omitempty"`

	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf"
	Zone string `json:"zone,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf"
	Encrypted bool `json:"encrypted,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self.all(h, h.matches('^[a-z.]+$'))"
	Hosts []string `json:"hosts,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self.all(k, self[k].matches('^[a-z.]+$'))"
	Routes common.Routes `json:"routes,omitempty"`

	// +kubebuilder:validation:Enum=Read;Write;"1"
	Modes []string `json:"modes,omitempty"`

	// +kubebuilder:validation:Format=cidr
	Ranges []string `json:"ranges,omitempty"`

	Timeout common.Timeout `json:"timeout,omitempty"`

	Template *Template `json:"template,omitempty"`

	// +kubebuilder:pruning:PreserveUnknownFields
	Plugins map[string]Plugin `json:"plugins,omitempty"`
}

// Template describes what a Widget makes.
type Template struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// Plugin has a name, and settings of its own.
type Plugin struct {
	Name string `json:"name,omitempty"`
}

// WidgetStatus is what has become of a Widget.
type WidgetStatus struct {
	Ready bool `json:"ready,omitempty"`
}
