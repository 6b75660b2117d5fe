package tui

import (
	"path/filepath"
	"testing"

	"etcdwiz/internal/engine"
	"etcdwiz/internal/spec"
)

func (f *fake) ExportState(_ *spec.Cluster, r engine.ExportRequest) (engine.Result, error) {
	f.exported = r
	return engine.Result{Summary: "Exported."}, nil
}

func (f *fake) ImportState(r engine.ImportRequest) (engine.Result, error) {
	passphrase, err := r.Keys.Passphrase()
	if err == nil {
		err = r.Confirm("prod", "Another CA is here.")
	}
	return engine.Result{Summary: "Imported " + filepath.Base(r.Path) + " with " + passphrase + "."}, err
}

func TestAnExportsPassphraseIsTypedTwiceAndNeverShown(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Export the state")
		o.press("enter why?not enter why?")
		o.seesNo("why")
		o.press("enter")
		o.sees("Type the same passphrase")
		o.paste("not\r\n")
		o.press("enter")
		o.sees("Exported")
		o.expect("passphrase", o.engine.exported.Passphrase, "why?not")
		o.expect("file", filepath.Base(o.engine.exported.Path), "prod-state.age")
	})
}

func TestAnImportOverAnotherCAWantsTheClustersName(t *testing.T) {
	story(t, func(o *operator) {
		o.watchFile(commented)
		o.choose("Import the state")
		o.press("enter")
		o.sees("It needs a passphrase.")
		o.press("esc tab tab hush")
		o.seesNo("hush")
		o.press("tab pro enter")
		o.sees("Another CA is here.", "type prod as the cluster name")
		o.press("esc d enter")
		o.sees("Imported prod-state.age with hush.")
	})
}
