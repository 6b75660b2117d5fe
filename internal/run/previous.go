package run

import (
	_ "embed"
	"strings"

	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// trialMarker is a file that exists while a member's new files are on trial: the member has not yet
// served with them, and the previous files are the ones that it last started from.
func trialMarker(paths render.Layout) string { return paths.Previous + "/.on-trial" }

//go:embed scripts/keep_previous.sh
var keepPreviousScript shell.File

// keepPrevious is code that copies the files that are about to be replaced.
func keepPrevious(paths render.Layout, replaced []string, trial bool) shell.Code {
	if len(replaced) == 0 {
		return ""
	}
	code := keepPreviousScript.Call(shell.Vars{"previous": paths.Previous, "trial_marker": trialMarker(paths)}, replaced...)
	if trial {
		code += shell.Format(": >%s\n", trialMarker(paths))
	}
	return code
}

//go:embed scripts/keep_originals.sh
var keepOriginalsScript shell.File

// keepOriginals is code that makes lasting copies of those of the files that etcdwiz did not write.
func keepOriginals(paths render.Layout, files []string) shell.Code {
	return keepOriginalsScript.Call(shell.Vars{"originals": paths.Originals, "header": strings.TrimSpace(render.Header)}, files...)
}

//go:embed scripts/restore_previous.sh
var restorePreviousScript shell.File

// restorePrevious is code that puts back the files from before a trial.
func restorePrevious(paths render.Layout) shell.Code {
	return restorePreviousScript.Call(shell.Vars{
		"previous": paths.Previous, "trial_marker": trialMarker(paths), "manifest": paths.Manifest, "next_manifest": paths.NextManifest,
	})
}
