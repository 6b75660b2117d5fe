//go:build linux

package run

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"etcdwiz/internal/release"
	"etcdwiz/internal/shell"
)

func runHere(code shell.Code) (string, error) {
	out, err := exec.Command("sh", "-ec", string(code)).Output()
	return string(out), err
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestResumedUploadKeepsOnlyWholeFiles(t *testing.T) {
	t.Run("as the host is", checkResumedUpload)
	t.Run("with a broken openssl", func(t *testing.T) {
		bin := t.TempDir()
		write(t, filepath.Join(bin, "openssl"), "#!/bin/sh\nexit 127\n")
		t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
		checkResumedUpload(t)
	})
}

func checkResumedUpload(t *testing.T) {
	laptop, host := t.TempDir(), t.TempDir()
	// All are one program under several names, so a checksum alone does not tell which has arrived.
	const program = "program"
	var files []release.File
	for _, name := range []string{"absent", "holed", "long", "short", "whole"} {
		files = append(files, release.File{Name: name, Path: filepath.Join(laptop, name), Size: int64(len(program))})
		write(t, filepath.Join(laptop, name), program)
	}
	for name, content := range map[string]string{"holed": "pr\x00\x00ram", "long": program + "s", "short": "pro", "whole": program} {
		write(t, filepath.Join(host, name), content)
	}

	writer, err := os.OpenFile(filepath.Join(host, "whole"), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()

	missing, err := unsent(files, host, func(f release.File) string { return f.Name }, runHere)
	if err != nil || !slices.Equal(missing, files[:4]) {
		t.Errorf("still to send: %v, %v", missing, err)
	}
	if left, err := runHere(shell.Format("ls -A %s", host)); left != "holed\nwhole\n" {
		t.Errorf("left on the host: %q, %v", left, err)
	}
	if _, err := writer.WriteString("late"); err != nil {
		t.Fatal(err)
	}
	if kept, err := os.ReadFile(filepath.Join(host, "whole")); string(kept) != program {
		t.Errorf("a dead run's session still has the file: %q, %v", kept, err)
	}
}
