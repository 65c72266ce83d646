package fieldpath

import "strconv"

// Trail is the way down to the value that a walker is at. It becomes a Pointer only when needed.
type Trail []trailStep

type trailStep struct {
	key   string
	index int // -1 for a key
}

func (t *Trail) PushKey(key string) { *t = append(*t, trailStep{key, -1}) }

func (t *Trail) PushIndex(i int) { *t = append(*t, trailStep{"", i}) }

func (t *Trail) Pop() { *t = (*t)[:len(*t)-1] }

func (t *Trail) Pointer() Pointer {
	at := make(Pointer, len(*t))
	for i, step := range *t {
		if at[i] = step.key; step.index >= 0 {
			at[i] = strconv.Itoa(step.index)
		}
	}
	return at
}
