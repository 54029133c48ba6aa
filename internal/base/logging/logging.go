// Package logging sends the logs of every library through glog to stderr.
package logging

import (
	"errors"
	"flag"
	"io"
	"strconv"

	"github.com/go-logr/logr/funcr"
	"github.com/golang/glog"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

// The verbosity from which each kind of library message shows. Their failures also reach us as
// errors, which we report in our own words.
const (
	kubernetesLevel  = 1
	grpcWarningLevel = 2
	grpcInfoLevel    = 4
)

// Setup must run before anything logs.
func Setup() {
	if err := flag.Set("logtostderr", "true"); err != nil {
		panic(err)
	}
	glog.CopyStandardLogTo("INFO")
	klog.SetLogger(funcr.New(func(_, message string) { glog.V(kubernetesLevel).Info("kubernetes: ", message) }, funcr.Options{}))
	// gRPC copies each message to the writers of the lesser severities.
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(grpcWriter(grpcInfoLevel), grpcWriter(grpcWarningLevel), io.Discard))
}

type grpcWriter glog.Level

func (level grpcWriter) Write(line []byte) (int, error) {
	glog.V(glog.Level(level)).Infof("grpc: %s", line)
	return len(line), nil
}

// Verbosity returns glog's level as the value of a flag.
func Verbosity() pflag.Value { return verbosity{flag.Lookup("v").Value} }

type verbosity struct{ flag.Value }

func (verbosity) Type() string { return "int" }

func (v verbosity) Set(level string) error {
	if _, err := strconv.ParseUint(level, 10, 8); err != nil {
		return errors.New("use a number from 0 to 4")
	}
	return v.Value.Set(level)
}
