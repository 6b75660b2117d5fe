package tui

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"etcdwiz/internal/spec"
)

// edit is a change to the cluster file that waits for its plan to be accepted.
type edit struct {
	// change replaces the slices that it alters, since it works on a shallow copy.
	change func(*spec.Cluster) error
	// before is the file as it was read, and after is what the plan was made from.
	before, after *spec.Cluster
}

func (e *edit) on(c *spec.Cluster) (*spec.Cluster, error) {
	e.before, e.after = c, new(*c)
	return e.after, e.change(e.after)
}

// swapFile writes next, unless the file is no longer was: an edit made elsewhere must not be lost.
func swapFile(e Engine, was, next *spec.Cluster) error {
	now, err := e.Load()
	if err != nil {
		return err
	}
	found, foundErr := now.Encode()
	expected, err := was.Encode()
	if err := cmp.Or(foundErr, err); err != nil {
		return err
	}
	if !bytes.Equal(found, expected) {
		return fmt.Errorf("%s has been edited since this plan was made, so it is left as it is", filepath.Base(e.File()))
	}
	return e.Save(next)
}

// unplaced drops the line numbers from problems with an edit that the file does not hold.
func (op *operation) unplaced(err error) error {
	problems, ok := errors.AsType[spec.Problems](err)
	if !ok || op.edit == nil || !op.unsaved {
		return err
	}
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].File, problems[i].Line = "", 0
	}
	return problems
}

func (op *operation) save() error {
	var err error
	switch {
	case !op.unsaved:
	case op.edit != nil:
		err = swapFile(op.app.engine, op.edit.before, op.cluster)
	default:
		err = op.app.engine.Save(op.cluster)
	}
	op.unsaved = err != nil
	return err
}

// withdraw leaves a job of which no step has run. If it was accepted and only then refused, as by
// another operator's lock, the file is put back.
func (op *operation) withdraw() {
	op.back()
	if op.edit != nil && !op.unsaved {
		if err := swapFile(op.app.engine, op.edit.after, op.edit.before); err != nil {
			op.app.fail(err)
		}
	}
	switch {
	case op.dashboard != nil && op.approved != nil:
		op.dashboard.resume()
	case op.dashboard != nil:
		op.app.nodes = op.dashboard.cluster.Nodes
	}
}
