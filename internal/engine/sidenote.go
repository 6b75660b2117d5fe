package engine

import (
	"cmp"
	"fmt"
)

// noteUnsaved words the first of the errors from saving side notes in the state folder, if there is one.
// Such an error is no failure: the work is done, and the hosts hold all that a later run needs.
func noteUnsaved(errs ...error) []string {
	err := cmp.Or(errs...)
	if err == nil {
		return nil
	}
	return []string{fmt.Sprintf("The state folder has no note of this run (%v).", err)}
}
