package facts

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestJoinChanges(t *testing.T) {
	begun := Change{ID: "b", Serial: 2, Outcome: Unended}
	ended := Change{ID: "b", Serial: 2, Outcome: Done, Ended: time.Unix(9, 0)}
	// Its laptop's clock is ahead.
	first := Change{ID: "a", Serial: 1, At: time.Unix(99, 0), Outcome: Failed}
	if got := JoinChanges([]Change{begun, first, ended, first}); !reflect.DeepEqual(got, []Change{first, ended}) {
		t.Errorf("got %+v", got)
	}
	var many []Change
	for n := range int64(MostChanges + 5) {
		many = append(many, Change{ID: fmt.Sprint(n), Serial: n})
	}
	if got := JoinChanges(many); len(got) != MostChanges || got[0].Serial != 5 {
		t.Errorf("kept %d, from %d", len(got), got[0].Serial)
	}
}
