package provider

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"multipass-autoscaler/provider/store"
)

// table holds the records of one kind, and remembers how to take back uncommitted changes.
type table[T any] struct {
	prefix string
	order  func(a, b *T) int
	rows   map[string]*T
	sorted []*T
	// before holds the committed value of each changed row; nil for a new one.
	before map[string]*T
}

func (t *table[T]) load(prefix string, records map[string][]byte, order func(a, b *T) int) error {
	*t = table[T]{prefix: prefix, order: order, rows: map[string]*T{}, before: map[string]*T{}}
	for name, value := range records {
		if key, ours := strings.CutPrefix(name, prefix); ours {
			t.rows[key] = new(T)
			if err := json.Unmarshal(value, t.rows[key]); err != nil {
				return fmt.Errorf("%w: record %q: %w", store.ErrDamaged, name, err)
			}
		}
	}
	return nil
}

// get returns a row to read, or nil.
func (t *table[T]) get(key string) *T { return t.rows[key] }

// all returns the rows in order. Changes to the table do not disturb a loop over them.
func (t *table[T]) all() []*T {
	if t.sorted == nil {
		t.sorted = slices.SortedFunc(maps.Values(t.rows), t.order)
	}
	return t.sorted
}

// edit returns a row to change.
func (t *table[T]) edit(key string) *T {
	row := t.rows[key]
	if _, remembered := t.before[key]; !remembered {
		t.before[key] = nil
		if row != nil {
			t.before[key] = new(*row)
		}
	}
	return row
}

// change edits a row, and leaves it out of the commit if that makes no difference.
func (t *table[T]) change(key string, edit func(*T)) {
	next := *t.rows[key]
	edit(&next)
	if !reflect.DeepEqual(&next, t.rows[key]) {
		*t.edit(key) = next
	}
}

// put adds a row, or removes it if it is nil.
func (t *table[T]) put(key string, row *T) {
	t.edit(key)
	t.set(key, row)
}

func (t *table[T]) set(key string, row *T) {
	t.sorted = nil
	if row == nil {
		delete(t.rows, key)
	} else {
		t.rows[key] = row
	}
}

func (t *table[T]) dirty() bool { return len(t.before) > 0 }

func (t *table[T]) encodeChanges(changes map[string][]byte) error {
	for key := range t.before {
		changes[t.prefix+key] = nil
		if row := t.rows[key]; row != nil {
			value, err := json.Marshal(row)
			if err != nil {
				return err
			}
			changes[t.prefix+key] = value
		}
	}
	return nil
}

// finish keeps the changes, or takes them back.
func (t *table[T]) finish(keep bool) {
	if !keep {
		for key, row := range t.before {
			t.set(key, row)
		}
	}
	clear(t.before)
}
