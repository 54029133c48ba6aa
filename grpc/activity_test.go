package grpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

func TestWaitForRefreshIgnoresAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		activity := newActivity()
		activity.noteRefresh(t.Context())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := activity.WaitForRefresh(ctx, time.Now()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no new Refresh: %v", err)
		}
		time.AfterFunc(time.Second, func() { activity.noteRefresh(t.Context()) })
		if err := activity.WaitForRefresh(t.Context(), time.Now()); err != nil {
			t.Error(err)
		}
	})
}

func TestAnAutoscalerThatKeepsAnOldCertificateIsAProblem(t *testing.T) {
	activity := newActivity()
	refresh := func(daysLeft int) string {
		state := tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{NotAfter: time.Now().AddDate(0, 0, daysLeft)}}}}
		activity.noteRefresh(peer.NewContext(t.Context(), &peer.Peer{AuthInfo: credentials.TLSInfo{State: state}}))
		return strings.Join(activity.problems(), "\n")
	}
	if got := refresh(30); !strings.Contains(got, "restart the autoscaler") {
		t.Errorf("with 30 days left: %q", got)
	}
	if got := refresh(365); got != "" {
		t.Errorf("after its restart: %q", got)
	}
}
