package render

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/lists"
	"etcdwiz/internal/settings"
)

// APIServerManifest is kubeadm's static pod for kube-apiserver. An edit keeps all that it is not about, comments too.
type APIServerManifest struct {
	document       yaml.Node
	pod, container *yaml.Node
	// flags is the container's list that has the API server's flags.
	flags *yaml.Node
}

// ParseAPIServerManifest fails if the text is not such a pod.
func ParseAPIServerManifest(text string) (*APIServerManifest, error) {
	m := &APIServerManifest{}
	if err := yaml.Unmarshal([]byte(text), &m.document); err != nil {
		return nil, err
	}
	if len(m.document.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	m.pod = m.document.Content[0]
	for _, container := range valueOf(valueOf(m.pod, "spec"), "containers").Content {
		for _, key := range []string{"command", "args"} {
			list := valueOf(container, key)
			if slices.ContainsFunc(list.Content, isFlag(serversFlag)) {
				m.container, m.flags = container, list
				return m, nil
			}
		}
	}
	return nil, errors.New("no container in it has the flag " + serversFlag + "=")
}

const serversFlag = "--etcd-servers"

func isFlag(name string) func(*yaml.Node) bool {
	return func(word *yaml.Node) bool { return strings.HasPrefix(word.Value, name+"=") }
}

// Servers are the endpoints that the API server calls.
func (m *APIServerManifest) Servers() []string {
	flag, _ := lists.Find(m.flags.Content, isFlag(serversFlag))
	return strings.Split(strings.TrimPrefix(flag.Value, serversFlag+"="), ",")
}

// PointAt gives the API server the flags and the files of that access, and reports whether that has changed anything.
// hadAuth means that the flags so far were for a cluster with authentication.
func (m *APIServerManifest) PointAt(a Access, hadAuth bool) (changed bool) {
	wanted, _ := a.KubeFlags()
	names := []string{serversFlag, "--etcd-cafile", "--etcd-certfile", "--etcd-keyfile"}
	if a.Auth || hadAuth {
		// Without the flag, the API server compacts again.
		name, _, _ := strings.Cut(noCompaction, "=")
		names = append(names, name)
	}
	for _, name := range names {
		flag, _ := lists.Find(wanted, func(flag string) bool { return strings.HasPrefix(flag, name+"=") })
		changed = m.setFlag(name, flag) || changed
	}
	if a.Cert != "" {
		changed = m.mount(path.Dir(a.Cert)) || changed
	}
	return changed
}

// setFlag puts a flag in place of all of that name. An empty flag only removes them.
func (m *APIServerManifest) setFlag(name, flag string) (changed bool) {
	present := lists.Where(m.flags.Content, isFlag(name))
	if len(present) == 0 && flag == "" || len(present) == 1 && present[0].Value == flag {
		return false
	}
	place := slices.IndexFunc(m.flags.Content, isFlag(name))
	m.flags.Content = slices.DeleteFunc(m.flags.Content, isFlag(name))
	if place < 0 {
		place = len(m.flags.Content)
	}
	if flag != "" {
		m.flags.Content = slices.Insert(m.flags.Content, place, textNode(flag))
	}
	return true
}

// clientVolume names the volume that etcdwiz adds.
const clientVolume = "etcdwiz-client"

// mount lets the container read a folder of the host at the same path, unless it can.
func (m *APIServerManifest) mount(dir string) (changed bool) {
	podSpec := valueOf(m.pod, "spec")
	for _, mount := range valueOf(m.container, "volumeMounts").Content {
		place := valueOf(mount, "mountPath").Value
		volume, isKnown := lists.Find(valueOf(podSpec, "volumes").Content, isNamed(valueOf(mount, "name").Value))
		if isKnown && valueOf(valueOf(volume, "hostPath"), "path").Value == place && settings.IsWithin(dir, place) {
			return false
		}
	}
	mounts := ensureValue(m.container, "volumeMounts", yaml.SequenceNode)
	mounts.Content = append(slices.DeleteFunc(mounts.Content, isNamed(clientVolume)), mappingNode(
		textNode("mountPath"), textNode(dir),
		textNode("name"), textNode(clientVolume),
		textNode("readOnly"), &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}))
	volumes := ensureValue(podSpec, "volumes", yaml.SequenceNode)
	volumes.Content = append(slices.DeleteFunc(volumes.Content, isNamed(clientVolume)), mappingNode(
		textNode("hostPath"), mappingNode(textNode("path"), textNode(dir)),
		textNode("name"), textNode(clientVolume)))
	return true
}

const restartAnnotation = "etcdwiz/restarted-at"

// IsEtcdwizs reports whether etcdwiz has written the manifest, and kubeadm has not made it anew since.
func (m *APIServerManifest) IsEtcdwizs() bool {
	return !valueOf(valueOf(valueOf(m.pod, "metadata"), "annotations"), restartAnnotation).IsZero()
}

// Restarted is the manifest's text, with a stamp among its annotations. kubelet restarts a pod whose stamp has changed.
func (m *APIServerManifest) Restarted(stamp string) (string, error) {
	annotations := ensureValue(ensureValue(m.pod, "metadata", yaml.MappingNode), "annotations", yaml.MappingNode)
	*ensureValue(annotations, restartAnnotation, yaml.ScalarNode) = *textNode(stamp)
	return indentedYAML(&m.document)
}

func isNamed(name string) func(*yaml.Node) bool {
	return func(item *yaml.Node) bool { return valueOf(item, "name").Value == name }
}

// valueOf is an empty node if the mapping lacks the key.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

// ensureValue is valueOf, but adds an empty value of that kind if the key is missing or null.
func ensureValue(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	value := valueOf(mapping, key)
	if value.IsZero() {
		mapping.Content = append(mapping.Content, textNode(key), value)
	}
	if value.Kind != kind {
		*value = yaml.Node{Kind: kind}
	}
	return value
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func mappingNode(keysAndValues ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: keysAndValues}
}
