package plan

import (
	"reflect"
	"regexp"
	"strings"
)

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// ActionName is how events name an action to scripts: AddMember is add-member.
func ActionName(a Action) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(reflect.TypeOf(a).Name(), "$1-$2"))
}
