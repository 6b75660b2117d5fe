package run

import (
	"strings"

	"etcdwiz/internal/shell"
	"etcdwiz/render"
)

// These are in the folder of previous files.
const (
	// trialMarker means that those are what the running member started from, and that the new
	// ones have yet to prove themselves.
	trialMarker = "/.on-trial"
	// addedList names the files that had no forerunner.
	addedList = "/.added"
)

// keepPrevious is code that copies the files that are about to be replaced.
func keepPrevious(paths render.Layout, replaced []string, trial bool) shell.Code {
	if len(replaced) == 0 {
		return ""
	}
	var s shell.Script
	s.Add(`[ -e %s ] || { rm -rf %s; mkdir -p -m 700 %[2]s; }`, paths.Previous+trialMarker, paths.Previous)
	s.Add(`for p in %s; do
  if [ ! -f "$p" ]; then echo "$p" >>%s
  elif [ ! -e %s"$p" ] && ! grep -qsxF "$p" %[2]s; then mkdir -p %[3]s"${p%%/*}"; cp -p "$p" %[3]s"$p"; fi
done`, replaced, paths.Previous+addedList, paths.Previous)
	if trial {
		s.Add(": >%s", paths.Previous+trialMarker)
	}
	return s.Code()
}

// keepOriginals is code that copies, for good, those of the files that etcdwiz did not write.
func keepOriginals(paths render.Layout, files []string) shell.Code {
	return shell.Format(`for p in %s; do
  [ ! -f "$p" ] || grep -qxF %s "$p" || { mkdir -p -m 700 %s; mkdir -p %[3]s"${p%%/*}"; cp -p "$p" %[3]s"$p"; }
done
`, files, strings.TrimSpace(render.Header), paths.Originals)
}

// restorePrevious is code that puts back the files from before a trial. A manifest goes where the
// next start takes it from.
func restorePrevious(paths render.Layout) shell.Code {
	return shell.Format(`cd %s
[ ! -f .%s ] || while read -r p; do rm -f "$p"; done <.%[2]s
find . -mindepth 2 -type f | while read -r old; do
  p=${old#.}; [ "$p" != %s ] || p=%s
  new=${p%%/*}/.restored.etcdwiz; cp -p "$old" "$new"; sync "$new"; mv -fT "$new" "$p"
done
rm .%s
`, paths.Previous, shell.Code(addedList), paths.Manifest, paths.NextManifest, shell.Code(trialMarker))
}
