package flame

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
)

func TestABusyNodeGetsAPlainMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := func(ctx context.Context, _ string, _ []string, _ []byte) ([]byte, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		if _, err := listProcesses(t.Context(), busy, nil); err == nil || !strings.Contains(err.Error(), "gave no answer in 2m0s") {
			t.Errorf("got %v", err)
		}
	})
}
