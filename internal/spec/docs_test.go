package spec

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestTheManualHasEveryKey(t *testing.T) {
	data, err := os.ReadFile("../../docs/cluster-yaml.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	var walk func(fields)
	walk = func(f fields) {
		for i, name := range f.names {
			if f.values[i].Kind() == reflect.Struct {
				walk(fieldsIn(f.values[i]))
			} else if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, "."+name+"`") {
				t.Errorf("the manual lacks the key %s", name)
			}
		}
	}
	walk(fieldsOf(&Cluster{}))
	walk(fieldsOf(&Node{}))
}
