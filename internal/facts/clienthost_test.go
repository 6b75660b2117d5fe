package facts

import "testing"

func TestOlderPatroni(t *testing.T) {
	for release, want := range map[string]bool{
		"": false, "3.0.2": true, "3.3.8": true, "3.3.9": false, "4.0.7": true, "4.0.8": false, "4.1.0": true, "4.1.1": false, "5.0.0": false,
	} {
		program := PatroniProgram{Version: PatroniVersion("patroni " + release + "\n")}
		if got := program.NeedsProxies(); got != want {
			t.Errorf("%q: got %v", release, got)
		}
	}
}
