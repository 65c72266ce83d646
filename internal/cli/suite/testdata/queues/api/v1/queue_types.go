// Package v1 is the API of the project in docs/testing.md.
//
// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:validation:XValidation:rule="self.minWorkers <= self.maxWorkers",message="minWorkers must not exceed maxWorkers"
type QueueSpec struct {
	// +kubebuilder:validation:Enum=Memory;Disk
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="storage is immutable"
	Storage string `json:"storage"`
	// +kubebuilder:default=1
	MinWorkers int32 `json:"minWorkers,omitempty"`
	// +kubebuilder:default=4
	// +kubebuilder:validation:Maximum=64
	MaxWorkers int32 `json:"maxWorkers,omitempty"`
}

type QueueStatus struct {
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="delivered cannot decrease"
	Delivered int64 `json:"delivered,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Queue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   QueueSpec   `json:"spec"`
	Status QueueStatus `json:"status,omitempty"`
}
