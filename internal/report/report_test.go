package report

import (
	"testing"
	"time"
)

func TestADateIsTheSameInEveryZone(t *testing.T) {
	morningInTokyo := time.Date(2030, 1, 2, 3, 0, 0, 0, time.FixedZone("", 9*3600))
	if got := Date(morningInTokyo); got != "2030-01-01" {
		t.Errorf("got %s", got)
	}
}
