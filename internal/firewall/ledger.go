package firewall

import (
	"encoding/json"
	"fmt"
)

const ledgerFormat = 1

// ledger is the file on a host that says which rules are etcdwiz's. A rule is entered before it is
// added, and struck out after it is removed, so a run that is cut short forgets none.
type ledger struct {
	Format int   `json:"format"`
	Rules  Rules `json:"rules"`
}

// EncodeLedger gives the file's content.
func EncodeLedger(ours Rules) ([]byte, error) {
	text, err := json.MarshalIndent(ledger{Format: ledgerFormat, Rules: ours}, "", "  ")
	return append(text, '\n'), err
}

// DecodeLedger reads the file.
func DecodeLedger(text string) (Rules, error) {
	var l ledger
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return nil, err
	}
	if l.Format != ledgerFormat {
		return nil, fmt.Errorf("it has format %d, and this etcdwiz reads format %d", l.Format, ledgerFormat)
	}
	return l.Rules, nil
}
