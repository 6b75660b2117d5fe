//go:build lab

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/metadata"
)

const (
	// visitGap lies between two tries of one way in, on one host.
	visitGap = 250 * time.Millisecond
	// witnessKey is written after the backup, so a cluster that lacks it has been restored.
	witnessKey = "/gateway/witness"
)

// leaver is the user that some seeds remove.
var leaver = keys{"name": "leaver", "read": []string{steadyPrefix}}

// wayIn is a credential, or an open watch, that is tried throughout. The client's write numbers are its clock.
type wayIn struct {
	what string

	mu sync.Mutex
	// tried and worked hold, by host, the time of the last try and of the last that got in.
	tried, worked map[int]writeNumber
	// ended means that no try after endedAt may get in.
	ended   bool
	endedAt writeNumber
	// breachedAt and breachedOn are the time and the host of the first try that did all the same.
	breachedAt time.Time
	breachedOn int
}

func (x *exploration) newWayIn(what string) *wayIn {
	w := &wayIn{what: what, tried: map[int]writeNumber{}, worked: map[int]writeNumber{}}
	x.waysIn = append(x.waysIn, w)
	return w
}

func (w *wayIn) note(host int, at writeNumber, gotIn bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tried[host] = max(w.tried[host], at)
	if !gotIn {
		return
	}
	w.worked[host] = max(w.worked[host], at)
	if w.ended && at > w.endedAt && w.breachedOn == 0 {
		w.breachedAt, w.breachedOn = time.Now(), host
	}
}

func (w *wayIn) setEnded(ended bool, at writeNumber) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended, w.endedAt = ended, at
}

// awaitTries waits for a try from that time on, on each of the file's hosts. With mustWork, it waits for one that gets in.
func (x *exploration) awaitTries(w *wayIn, since writeNumber, mustWork bool) {
	latest, failure := w.tried, "is not being tried"
	if mustWork {
		latest, failure = w.worked, "does not work, though it should"
	}
	x.eventually("every host has been tried", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, k := range x.listed() {
			if latest[k] < since {
				return fmt.Errorf("on host %d, %s %s", k, w.what, failure)
			}
		}
		return nil
	})
}

// trying makes a chore of a request that needs the way in.
func (x *exploration) trying(w *wayIn, request func(context.Context, *clientv3.Client) error) chore {
	return chore{visitGap, func(ctx context.Context, host int, etcd *clientv3.Client) {
		ctx, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		at := x.client.lastWrite()
		w.note(host, at, request(ctx, etcd) == nil)
	}}
}

// revocation is the job that ends some ways in. They count as ended once it has succeeded.
type revocation struct {
	line   string
	waysIn []*wayIn
	done   bool
	// tries counts the runs after the first.
	tries int
}

// setRevoked does nothing if the seed ends no access.
func (x *exploration) setRevoked(done bool) {
	if x.revocation == nil || x.revocation.done == done {
		return
	}
	x.revocation.done = done
	for _, w := range x.revocation.waysIn {
		w.setEnded(done, x.client.lastWrite())
	}
}

func (x *exploration) isRevoked() bool { return x.revocation != nil && x.revocation.done }

func (x *exploration) mustStillRevoke() bool { return x.revocation != nil && !x.revocation.done }

// noteRevocation takes note of a job of the operator's that has succeeded.
func (x *exploration) noteRevocation(line string) {
	if x.mustStillRevoke() && strings.HasPrefix(line, x.revocation.line) {
		x.setRevoked(true)
		x.tell("from now on, this holds: %s", x.ends)
	}
}

// userFiles is what etcdwiz env tells a user.
func (x *exploration) userFiles(user string) access {
	return decode[access](x.must("env", "--client", user, "--json"))
}

func (x *exploration) presentPassword() string {
	password, _ := os.ReadFile(x.state("passwords/gateway"))
	return strings.TrimSpace(string(password))
}

func withToken(ctx context.Context, token string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, token)
}

// logInAndWrite logs in as the user gateway, and returns the token.
func logInAndWrite(ctx context.Context, etcd *clientv3.Client, password, key string) (string, error) {
	login, err := etcd.Authenticate(ctx, "gateway", password)
	if err != nil {
		return "", err
	}
	_, err = etcd.Put(withToken(ctx, login.Token), key, "")
	return login.Token, err
}

// mustLogIn is logInAndWrite for a cluster that has no fault yet.
func (x *exploration) mustLogIn(files access, key string) (token string) {
	x.eventually("the user gateway logs in", func() error {
		return x.client.askWith(files, 1, func(ctx context.Context, etcd *clientv3.Client) (err error) {
			token, err = logInAndWrite(ctx, etcd, x.presentPassword(), key)
			return err
		})
	})
	return token
}

// startUser starts the application that keeps its access. It logs in anew for each write, with the password of the day.
func (x *exploration) startUser() {
	x.presentLogin = x.newWayIn("the present password")
	write := x.trying(x.presentLogin, func(ctx context.Context, etcd *clientv3.Client) error {
		if x.client.quiet.Load() {
			return context.Canceled
		}
		_, err := logInAndWrite(ctx, etcd, x.presentPassword(), "/gateway/steady")
		return err
	})
	write.gap = 2 * visitGap
	x.client.add(application{x.userFiles("gateway"), []chore{write}})
}

// startDoomedWaysIn starts trying what the seed is going to end, and shows that it works until then.
func (x *exploration) startDoomedWaysIn() {
	switch x.ends {
	case noAccessEnds:
		return
	case userRemoved:
		x.revocation = &revocation{line: "etcdwiz apply", waysIn: x.startLeaver()}
	case passwordReplaced:
		x.revocation = &revocation{line: "etcdwiz users password gateway", waysIn: x.startOldPassword()}
	}
	for _, w := range x.revocation.waysIn {
		x.awaitTries(w, 1, true)
	}
}

// prepareRevocation makes any edit that the revocation needs, and returns its command line.
func (x *exploration) prepareRevocation() string {
	if x.ends == userRemoved {
		x.file.Auth = keys{"users": []keys{billing, gateway}}
		x.saveFile()
		x.tell("the file drops the user leaver")
	}
	return x.revocation.line
}

// revokeAgain is for a job that was cut short or undone. An operator who wants the access ended runs it until it succeeds.
func (x *exploration) revokeAgain() *ending {
	x.revocation.tries++
	if x.revocation.tries > len(x.faults)+mostRepeats {
		x.fail("%s does not succeed, though the cluster is called healthy", x.revocation.line)
	}
	return x.runJob(x.rig, x.revocation.line, typeWords)
}

// startLeaver gives the user copies of its files, as a real one has.
func (x *exploration) startLeaver() []*wayIn {
	files, dir := x.userFiles("leaver"), x.t.TempDir()
	for _, file := range []*string{&files.Cert, &files.Key} {
		copied := filepath.Join(dir, filepath.Base(*file))
		x.write(copied, x.read(*file))
		*file = copied
	}
	certificate, watch := x.newWayIn("the removed user's certificate"), x.newWayIn("the removed user's watch")
	read := x.trying(certificate, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Get(ctx, steadyPrefix)
		return err
	})
	follow := chore{visitGap, func(ctx context.Context, host int, etcd *clientv3.Client) {
		ctx, cancel := whileConnected(ctx, etcd)
		defer cancel()
		for reply := range etcd.Watch(ctx, steadyPrefix, clientv3.WithPrefix()) {
			seen := writeSet{}
			for _, e := range reply.Events {
				seen.addFrom(e.Kv.Key)
			}
			for n := range seen {
				watch.note(host, n, true)
			}
		}
		watch.note(host, x.client.lastWrite(), false)
	}}
	x.client.add(application{files, []chore{read, follow}})
	return []*wayIn{certificate, watch}
}

func (x *exploration) startOldPassword() []*wayIn {
	files, oldPassword := x.userFiles("gateway"), x.presentPassword()
	oldToken := x.mustLogIn(files, "/gateway/steady")
	password, token := x.newWayIn("the replaced password"), x.newWayIn("a token from the replaced password")
	logIn := x.trying(password, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Authenticate(ctx, "gateway", oldPassword)
		return err
	})
	read := x.trying(token, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.Get(withToken(ctx, oldToken), witnessKey)
		return err
	})
	x.client.add(application{files, []chore{logIn, read}})
	return []*wayIn{password, token}
}

// startLoginFromBeforeRestore logs in after the backup. That token may work only where the witness is.
func (x *exploration) startLoginFromBeforeRestore() {
	files := x.userFiles("gateway")
	token := x.mustLogIn(files, witnessKey)
	w := x.newWayIn("a token from before the restore")
	w.setEnded(true, 0)
	read := x.trying(w, func(ctx context.Context, etcd *clientv3.Client) error {
		reply, err := etcd.Get(withToken(ctx, token), witnessKey)
		if err == nil && reply.Count > 0 {
			return errNotRestored
		}
		return err
	})
	x.client.add(application{files, []chore{read}})
}

var errNotRestored = errors.New("the data is not the backup's")

// checkAccess tries every way in once more, and names those that have worked after their end.
func (x *exploration) checkAccess() {
	now := x.client.lastWrite()
	for _, w := range x.waysIn {
		x.awaitTries(w, now, w == x.presentLogin)
		w.mu.Lock()
		host, at := w.breachedOn, w.breachedAt
		w.mu.Unlock()
		if host != 0 {
			x.complain("access that was ended has not ended: %s worked at %s, on host %d", w.what, x.timeOf(at), host)
		}
	}
}
