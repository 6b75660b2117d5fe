package settings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type manifest struct {
	Metadata struct{ Name, Namespace string }
	Spec     struct {
		Security   podSecurity `yaml:"securityContext"`
		Containers []podContainer
		Volumes    []struct {
			Name     string
			HostPath struct{ Path string } `yaml:"hostPath"`
		}
	}
}

type podSecurity struct {
	User string `yaml:"runAsUser"`
}

type podContainer struct {
	Name, Image   string
	Command, Args []yaml.Node
	Env           []struct {
		Name  string
		Value yaml.Node
	}
	Security podSecurity `yaml:"securityContext"`
	Mounts   []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

func (c podContainer) runsEtcd() bool {
	return c.Name == "etcd" || len(c.Command) > 0 && !(Config{Program: c.Command[0].Value}).Opaque()
}

var podVariable = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// ParsePod reads a static pod's manifest as kubelet would. It returns nil for a pod that runs no etcd.
func ParsePod(source Source) (*Container, error) {
	var pod manifest
	if err := yaml.Unmarshal([]byte(source.Text), &pod); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(pod.Spec.Containers, podContainer.runsEtcd)
	if i < 0 {
		return nil, nil
	}
	etcd := pod.Spec.Containers[i]
	c := &Container{Name: cmp.Or(pod.Metadata.Namespace, "default") + "_" + pod.Metadata.Name, Image: etcd.Image, User: cmp.Or(etcd.Security.User, pod.Spec.Security.User)}
	for _, variable := range etcd.Env {
		c.Env.Put(Setting{variable.Name, variable.Value.Value, at(source.Path, variable.Value.Line)})
	}
	words := slices.Concat(etcd.Command, etcd.Args)
	if len(words) == 0 || strings.HasPrefix(words[0].Value, "-") {
		c.Args, c.Origins = []string{"etcd"}, []string{source.Path}
	}
	for _, word := range words {
		arg := podVariable.ReplaceAllStringFunc(word.Value, func(reference string) string {
			if variable, ok := c.Env.Find(strings.Trim(reference, "$()")); ok {
				return variable.Value
			}
			return strings.Replace(reference, "$$", "$", 1)
		})
		c.Args, c.Origins = append(c.Args, arg), append(c.Origins, at(source.Path, word.Line))
	}
	for _, mount := range etcd.Mounts {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name == mount.Name {
				c.Mounts = append(c.Mounts, Mount{Host: volume.HostPath.Path, Inside: mount.Path})
			}
		}
	}
	return c, nil
}
