# For promtool test rules, beside the alerts.yml of a cluster prod with three members.
# Each case has a member or a moment just within the limit, and one beyond it.
rule_files: [alerts.yml]
evaluation_interval: 5s
tests:
  - name: a member stops
    interval: 5s
    input_series:
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 1x60}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 1x12 0x48}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd3"}', values: 1x36 0x24}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdMemberDown",alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdMemberDown",alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: one of three is down
    interval: 5s
    input_series:
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 1x60}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 1x12 0x48}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd3"}', values: 1x36 0x24}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoFailureToSpare",alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoFailureToSpare",alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{}', value: 1}]}
  - name: two of three are down
    interval: 5s
    input_series:
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 1x60}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 1x12 0x48}
      - {series: 'up{job="etcd-prod",etcd_cluster="prod",member="etcd3"}', values: 1x36 0x24}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoQuorum",alertstate="firing"})', eval_time: 2m, exp_samples: []}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoQuorum",alertstate="firing"})', eval_time: 4m, exp_samples: [{labels: '{}', value: 1}]}
  - name: a member has no leader
    interval: 5s
    input_series:
      - {series: 'etcd_server_has_leader{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 1 0 1x58}
      - {series: 'etcd_server_has_leader{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 1x12 0x48}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoLeader",alertstate="firing"})', eval_time: 10s, exp_samples: []}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNoLeader",alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: near the quota
    interval: 5s
    input_series:
      - {series: 'etcd_server_quota_backend_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 100000x60}
      - {series: 'etcd_mvcc_db_total_size_in_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 79000x60}
      - {series: 'etcd_server_quota_backend_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 100000x60}
      - {series: 'etcd_mvcc_db_total_size_in_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 81000x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdNearQuota",alertstate="firing"})', eval_time: 1m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: the quota within an hour
    interval: 5s
    input_series:
      - {series: 'etcd_server_quota_backend_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 100000x60}
      - {series: 'etcd_mvcc_db_total_size_in_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 0+100x60}
      - {series: 'etcd_server_quota_backend_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 100000x60}
      - {series: 'etcd_mvcc_db_total_size_in_bytes{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 0+150x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdQuotaSoon",alertstate="firing"})', eval_time: 4m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: slow syncs
    interval: 5s
    input_series:
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="0.032"}', values: 0+50x60}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="0.064"}', values: 0+50x60}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="+Inf"}', values: 0+50x60}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="0.032"}', values: 0+40x60}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="0.064"}', values: 0+50x60}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="+Inf"}', values: 0+50x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdSlowFsync",alertstate="firing"})', eval_time: 4m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: slow commits
    interval: 5s
    input_series:
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="0.128"}', values: 0+50x60}
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="0.512"}', values: 0+50x60}
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd1",le="+Inf"}', values: 0+50x60}
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="0.128"}', values: 0+40x60}
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="0.512"}', values: 0+50x60}
      - {series: 'etcd_disk_backend_commit_duration_seconds_bucket{job="etcd-prod",etcd_cluster="prod",member="etcd2",le="+Inf"}', values: 0+50x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdSlowCommit",alertstate="firing"})', eval_time: 4m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: a slow link
    interval: 5s
    input_series:
      - {series: 'etcd_network_peer_round_trip_time_seconds_sum{job="etcd-prod",etcd_cluster="prod",member="etcd1",To="b"}', values: 0+0.06x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_count{job="etcd-prod",etcd_cluster="prod",member="etcd1",To="b"}', values: 0+1x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_sum{job="etcd-prod",etcd_cluster="prod",member="etcd1",To="c"}', values: 0+0.04x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_count{job="etcd-prod",etcd_cluster="prod",member="etcd1",To="c"}', values: 0+1x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_sum{job="etcd-prod",etcd_cluster="prod",member="etcd2",To="a"}', values: 0+0.06x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_count{job="etcd-prod",etcd_cluster="prod",member="etcd2",To="a"}', values: 0+1x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_sum{job="etcd-prod",etcd_cluster="prod",member="etcd2",To="c"}', values: 0+0.06x60}
      - {series: 'etcd_network_peer_round_trip_time_seconds_count{job="etcd-prod",etcd_cluster="prod",member="etcd2",To="c"}', values: 0+1x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdSlowLink",alertstate="firing"})', eval_time: 4m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: a member lags
    interval: 5s
    input_series:
      - {series: 'etcd_server_proposals_applied_total{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 5000+10x60}
      - {series: 'etcd_server_proposals_applied_total{job="etcd-prod",etcd_cluster="prod",member="etcd2"}', values: 3500+10x60}
      - {series: 'etcd_server_proposals_applied_total{job="etcd-prod",etcd_cluster="prod",member="etcd3"}', values: 4500+10x60}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdMemberLags",alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{member="etcd2"}', value: 1}]}
  - name: three elections, and then calm
    interval: 5s
    input_series:
      - {series: 'etcd_server_leader_changes_seen_total{job="etcd-prod",etcd_cluster="prod",member="etcd1"}', values: 1x6 2x6 3x6 4x80}
    promql_expr_test:
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdElections",alertstate="firing"})', eval_time: 90s, exp_samples: []}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdElections",alertstate="firing"})', eval_time: 2m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: 'sum by (member) (ALERTS{alertname="EtcdElections",alertstate="firing"})', eval_time: 6m, exp_samples: []}
