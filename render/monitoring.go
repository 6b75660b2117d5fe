package render

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"etcdwiz/internal/facts"
	"etcdwiz/internal/settings"
	"etcdwiz/internal/spec"
)

const (
	alertsFile = "alerts.yml"
	// scrapeEvery gives the shortest window of a rule several samples.
	scrapeEvery = "5s"
)

// These are the parts of Prometheus's files that are used.
type (
	prometheusFile struct {
		RuleFiles     []string       `yaml:"rule_files"`
		ScrapeConfigs []scrapeConfig `yaml:"scrape_configs"`
	}
	scrapeConfig struct {
		JobName  string         `yaml:"job_name"`
		Interval string         `yaml:"scrape_interval"`
		Targets  []scrapeTarget `yaml:"static_configs"`
	}
	scrapeTarget struct {
		Targets []string `yaml:"targets,flow"`
		Labels  struct {
			Cluster string `yaml:"etcd_cluster"`
			Member  string `yaml:"member"`
		} `yaml:"labels,flow"`
	}
	rulesFile struct {
		Groups []ruleGroup `yaml:"groups"`
	}
	ruleGroup struct {
		Name     string      `yaml:"name"`
		Interval string      `yaml:"interval"`
		Rules    []alertRule `yaml:"rules"`
	}
	alertRule struct {
		Alert  string `yaml:"alert"`
		Expr   string `yaml:"expr"`
		For    string `yaml:"for,omitempty"`
		Labels struct {
			Severity string `yaml:"severity"`
		} `yaml:"labels"`
		Annotations struct {
			Summary string `yaml:"summary"`
			Run     string `yaml:"run"`
		} `yaml:"annotations"`
	}
)

// Monitoring gives Prometheus's two files for a cluster whose members have a metrics port. Their paths are relative.
func Monitoring(c *spec.Cluster) ([]File, error) {
	job := "etcd-" + c.Name
	scrape := scrapeConfig{JobName: job, Interval: scrapeEvery}
	for _, m := range c.Members() {
		target := scrapeTarget{Targets: []string{net.JoinHostPort(m.Address, strconv.Itoa(m.MetricsPort))}}
		target.Labels.Cluster, target.Labels.Member = c.Name, m.Name
		scrape.Targets = append(scrape.Targets, target)
	}
	config, configErr := yaml.Marshal(prometheusFile{RuleFiles: []string{alertsFile}, ScrapeConfigs: []scrapeConfig{scrape}})
	rules, rulesErr := yaml.Marshal(rulesFile{Groups: []ruleGroup{{Name: job, Interval: scrapeEvery, Rules: alertRules(c, job)}}})
	const heading = "# Made by etcdwiz monitoring. Run that again when the members change.\n"
	return []File{
		{Path: "prometheus.yml", Content: append([]byte(heading), config...), Mode: 0o644},
		{Path: alertsFile, Content: append([]byte(heading), rules...), Mode: 0o644},
	}, cmp.Or(configErr, rulesErr)
}

// alertRules have the limits of the checks that look ahead.
func alertRules(c *spec.Cluster, job string) []alertRule {
	var rules []alertRule
	// In expr, JOB selects the cluster's members. In summary and command, MEMBER is the member's name.
	add := func(severity, name, lasting, summary, command, expr string, args ...any) {
		member := strings.NewReplacer("MEMBER", "{{ $labels.member }}")
		rule := alertRule{Alert: name, For: lasting, Expr: strings.ReplaceAll(fmt.Sprintf(expr, args...), "JOB", fmt.Sprintf("{job=%q}", job))}
		rule.Labels.Severity = severity
		rule.Annotations.Summary, rule.Annotations.Run = c.Name+": "+member.Replace(summary), "etcdwiz "+member.Replace(command)
		rules = append(rules, rule)
	}
	const critical, warning = "critical", "warning"
	const p99 = "histogram_quantile(0.99, sum by (job, etcd_cluster, member, le) (rate(%s_bucketJOB[2m]))) > %g"
	const size, quota = "etcd_mvcc_db_total_size_in_bytesJOB", "etcd_server_quota_backend_bytesJOB"
	const applied, changes = "etcd_server_proposals_applied_totalJOB", "etcd_server_leader_changes_seen_totalJOB"
	roundTrip := facts.SlowRoundTrip(settings.List(c.Members()[0].Options).Heartbeat())

	add(warning, "EtcdMemberDown", "30s", "MEMBER does not answer.", "doctor", "upJOB == 0")
	add(critical, "EtcdNoLeader", "15s", "MEMBER has no leader, so it serves no writes.", "doctor", "etcd_server_has_leaderJOB == 0")
	add(critical, "EtcdNoQuorum", "15s", "too few members answer for a quorum.", "doctor",
		"sum by (job, etcd_cluster) (upJOB) < %d", facts.Quorum(len(c.Nodes)))
	if len(c.Nodes) > 1 {
		add(warning, "EtcdNoFailureToSpare", "30s", "the cluster stops if one more member is lost.", "status",
			"sum by (job, etcd_cluster) (upJOB) == %d", facts.Quorum(len(c.Nodes)))
	}
	add(warning, "EtcdNearQuota", "", "the database of MEMBER is near its quota, where writes stop.", "usage", "%s / %s > %g", size, quota, facts.QuotaShare)
	add(warning, "EtcdQuotaSoon", "1m", "at this rate, the database of MEMBER reaches its quota within an hour.", "usage",
		"predict_linear(%s[5m], %g) > %s", size, facts.FullWithin.Seconds(), quota)
	add(warning, "EtcdSlowFsync", "1m", "the disk of MEMBER is slow to sync the log.", "doctor", p99, "etcd_disk_wal_fsync_duration_seconds", facts.SlowFsync.Seconds())
	add(warning, "EtcdSlowCommit", "1m", "the disk of MEMBER is slow to commit the database.", "doctor", p99, "etcd_disk_backend_commit_duration_seconds", facts.SlowCommit.Seconds())
	add(warning, "EtcdSlowLink", "1m", "the calls of MEMBER to every other member are slow.", "doctor",
		"min by (job, etcd_cluster, member) (rate(%[1]s_sumJOB[2m]) / rate(%[1]s_countJOB[2m])) > %[2]g", "etcd_network_peer_round_trip_time_seconds", roundTrip.Seconds())
	add(warning, "EtcdMemberLags", "30s", "MEMBER lags behind the other members.", "logs MEMBER",
		"max by (job) (%[1]s offset 15s) - on (job) group_right %[1]s > %[2]d", applied, facts.LagEntries)
	add(warning, "EtcdElections", "", "the leader keeps changing.", "doctor",
		"max by (job, etcd_cluster) (changes(%[1]s[%[2]s]) >= %[3]d and changes(%[1]s[%[4]s]) > 0)", changes, window(facts.ElectionWindow), facts.ManyElections, window(facts.ElectionCalm))
	return rules
}

func window(d time.Duration) string { return model.Duration(d).String() }
