// Etcdwiz turns a few Linux hosts that answer SSH into a secure etcd cluster.
package main

import (
	"os"

	"etcdwiz/internal/cli"
	"etcdwiz/internal/demo"
)

func main() {
	demo.RunStandIn()
	os.Exit(cli.Main())
}
