package schema

// Handle hides a CRD from other modules. The library's crd.CRD is defined as one.
type Handle struct{ crd *CRD }

// NewHandle wraps a CRD.
func NewHandle(c *CRD) *Handle { return &Handle{c} }

// Of returns the CRD behind a handle, or nil if the handle is nil.
func Of[H ~struct{ crd *CRD }](handle *H) *CRD {
	if handle == nil {
		return nil
	}
	return Handle(*handle).crd
}
