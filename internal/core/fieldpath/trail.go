package fieldpath

import "strconv"

// Trail is the way down to the value that a walker is at. It becomes a Pointer only when needed.
type Trail []trailStep

type trailStep struct {
	key     string
	index   int
	isIndex bool
}

// PushKey goes down to a key of a map.
func (t *Trail) PushKey(key string) { *t = append(*t, trailStep{key: key}) }

// PushIndex goes down to an item of a list.
func (t *Trail) PushIndex(i int) { *t = append(*t, trailStep{index: i, isIndex: true}) }

// Pop goes back up one step.
func (t *Trail) Pop() { *t = (*t)[:len(*t)-1] }

// Pointer returns the place that the trail has reached.
func (t *Trail) Pointer() Pointer {
	at := make(Pointer, len(*t))
	for i, step := range *t {
		if step.isIndex {
			at[i] = strconv.Itoa(step.index)
		} else {
			at[i] = step.key
		}
	}
	return at
}
