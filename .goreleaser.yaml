# docs/install.md has the command.
version: 2
project_name: etcdwiz

before:
  hooks:
    - sh -ec 'mkdir -p build; for shell in bash zsh fish; do go run . completion $shell >build/etcdwiz.$shell; done'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README.md, docs, {src: build/etcdwiz.*, dst: completions, strip_parent: true}]
    format_overrides: [{goos: windows, formats: [zip]}]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    section: admin
    maintainer: The etcdwiz project
    description: Builds, watches and mends etcd clusters over SSH
    # ssh reads ~/.ssh/config on etcdwiz's behalf.
    recommends: [openssh-client]
    contents:
      - {src: README.md, dst: /usr/share/doc/etcdwiz/README.md}
      - {src: docs, dst: /usr/share/doc/etcdwiz/docs}
      - {src: build/etcdwiz.bash, dst: /usr/share/bash-completion/completions/etcdwiz}
      - {src: build/etcdwiz.zsh, dst: /usr/share/zsh/vendor-completions/_etcdwiz}
      - {src: build/etcdwiz.fish, dst: /usr/share/fish/vendor_completions.d/etcdwiz.fish}

checksum:
  name_template: SHA256SUMS

changelog: {disable: true}
release: {disable: true}
