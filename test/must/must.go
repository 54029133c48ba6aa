// Package must imports nothing of the product, so that every package's tests can use it.
package must

import "testing"

// Succeed ends the test on an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
