package masterkube

import "testing"

func TestTheAutoscalerDialsTheForwardUnlessAnAddressIsAdvertised(t *testing.T) {
	for config, want := range map[string]string{
		"":                    "127.0.0.1:8086",
		"listen: 127.0.0.1:9": "127.0.0.1:8086",
		"{advertiseAddress: laptop.example, listen: ':9'}": "laptop.example:9",
	} {
		if got, err := newCluster(t, config).providerAddress(); got != want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", config, got, err, want)
		}
	}
}
