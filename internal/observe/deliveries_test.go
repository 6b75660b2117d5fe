package observe

import (
	"fmt"
	"testing"

	"etcdwiz/internal/facts"
)

// listing is one socket as ss -tinH prints it.
func listing(queued int, local, remote, counts string) string {
	return fmt.Sprintf("0      %d      %s %s\n\t cubic wscale:7,7 rto:204 mss:1448 %s\n", queued, local, remote, counts)
}

func TestDeliveryComparesBothEnds(t *testing.T) {
	sent := listing(2, "10.0.0.1:4001", "10.0.0.2:2380", "bytes_acked:10 data_segs_out:9") +
		listing(9505, "10.0.0.1:4002", "10.0.0.2:2380", "bytes_acked:1 data_segs_out:10") +
		listing(0, "10.0.0.1:4003", "10.0.0.3:2380", "bytes_acked:12 data_segs_out:7")
	received := listing(0, "[::ffff:10.0.0.2]:2380", "[::ffff:10.0.0.1]:4001", "bytes_received:9 data_segs_in:5") +
		listing(0, "10.0.0.2:2380", "10.0.0.1:4002", "")
	want := facts.Delivery{Sent: 9, Arrived: 5, LargeSent: 1, LargeSize: 1448}
	if got := delivery(parseSockets(sent), parseSockets(received)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestResends(t *testing.T) {
	const sound = "bytes_sent:900000 bytes_acked:900001"
	for _, c := range []struct {
		name, before, now string
		want              bool
	}{
		{"none", sound, sound, false},
		{"a few, long ago", "bytes_sent:900100 bytes_acked:900001", "bytes_sent:900200 bytes_acked:900101", false},
		{"just now, by the host's own firewall", sound, "bytes_sent:900200 bytes_acked:900101", true},
		{"just now, but they had arrived", sound, "bytes_sent:900200 bytes_retrans:100 bytes_acked:900101 retrans:0/1 dsack_dups:1", false},
		{"often", "", "bytes_sent:1000 bytes_retrans:300 bytes_acked:701 retrans:0/5", true},
		{"waiting to try again", sound, sound + " backoff:2", true},
	} {
		socket := func(counts string) []tcpCounts {
			return parseSockets(listing(0, "10.0.0.1:4001", "10.0.0.2:2380", counts))
		}
		if got := resends(socket(c.before), socket(c.now)); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
