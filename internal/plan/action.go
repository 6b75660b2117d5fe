package plan

// Action is what a step does. Each is plain data; package run carries it out.
type Action interface{ action() }
