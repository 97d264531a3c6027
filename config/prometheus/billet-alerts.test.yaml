# promtool test rules billet-alerts.test.yaml

rule_files: [billet-alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a quick failover is quiet, and a long one is not
    interval: 1m
    input_series:
      - { series: 'up{job="billet",instance="a"}', values: 1x20 }
      - { series: 'billet_has_leader{job="billet",instance="a"}', values: 1 1 0 1 1 0 0 0 }
      - { series: 'up{job="billet-east",instance="z"}', values: 1x20 }
      - { series: 'billet_has_leader{job="billet-east",instance="z"}', values: 1x20 }
    alert_rule_test:
      - { alertname: BilletNoLeader, eval_time: 2m }
      - { alertname: BilletNoLeader, eval_time: 4m }
      - alertname: BilletNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, job: billet }
            exp_annotations:
              summary: 'billet has no leader that can be seen, so nothing can be placed.'
              description: Read the daemons' logs, and check that they can reach their store.

  - name: the only daemon is gone, and another program's target is none of our business
    interval: 1m
    input_series:
      - { series: 'up{job="billet",instance="a"}', values: 1 1 0x10 }
      - { series: 'billet_has_leader{job="billet",instance="a"}', values: 1 1 stale }
      - { series: 'up{job="node",instance="n"}', values: 0x12 }
    alert_rule_test:
      - { alertname: BilletNoLeader, eval_time: 1m }
      - alertname: BilletNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: billet }
            exp_annotations:
              summary: 'billet has no leader that can be seen, so nothing can be placed.'
              description: Read the daemons' logs, and check that they can reach their store.
      - { alertname: BilletDaemonDown, eval_time: 6m }
      - alertname: BilletDaemonDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, instance: a }
            exp_annotations:
              summary: 'a cannot be scraped.'
              description: Prometheus's page of targets has the cause. A 401 means that its token is wrong.

  - name: a follower is cut off from a leader that goes on
    interval: 1m
    input_series:
      - { series: 'up{job="billet",instance="a"}', values: 1x10 }
      - { series: 'billet_has_leader{job="billet",instance="a"}', values: 1x10 }
      - { series: 'billet_has_leader{job="billet",instance="b"}', values: 0x10 }
      - { series: 'billet_follower_lag_seconds{job="billet",instance="b"}', values: 0 30 0 10 10 10 60+60x5 }
    alert_rule_test:
      - { alertname: BilletNoLeader, eval_time: 8m }
      - { alertname: BilletFollowerLagging, eval_time: 1m }
      - { alertname: BilletFollowerLagging, eval_time: 5m }
      - alertname: BilletFollowerLagging
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, instance: b }
            exp_annotations:
              summary: 'b is 3m 0s behind its leader.'
              description: Its reads are stale, and it may be unable to take over. Check its way to PostgreSQL.

  - name: commits turn slow after 15 minutes; a slow queue does not count
    interval: 1m
    input_series:
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="commit",le="0.1"}'
        values: 0+100x15 1500x20
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="commit",le="1"}'
        values: 0+100x36
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="commit",le="+Inf"}'
        values: 0+100x36
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="queue",le="0.1"}'
        values: 0x36
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="queue",le="1"}'
        values: 0+100x36
      - series: 'billet_stage_duration_seconds_bucket{job="billet",instance="a",stage="queue",le="+Inf"}'
        values: 0+100x36
    alert_rule_test:
      - { alertname: BilletCommitsSlow, eval_time: 15m }
      - { alertname: BilletCommitsSlow, eval_time: 25m }
      - alertname: BilletCommitsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'The slowest 1% of commits in billet take over 991ms.'
              description: Every reply waits for a commit. Check the store's disk, or PostgreSQL.

  - name: hosts are counted once, by the leader's view
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_leader{job="billet",instance="b"}', values: 0x60 }
      - { series: 'billet_hosts_down{job="billet",instance="a"}', values: 0x19 2x20 }
      - { series: 'billet_hosts_down{job="billet",instance="b"}', values: 5x40 }
      - { series: 'billet_hosts_flagged{job="billet",instance="a"}', values: 0x19 1x20 }
      - { series: 'billet_hosts_flagged{job="billet",instance="b"}', values: 5x40 }
    alert_rule_test:
      - { alertname: BilletHostsDown, eval_time: 19m }
      - { alertname: BilletHostsDown, eval_time: 24m }
      - alertname: BilletHostsDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'Hosts down in billet: 2.'
              description: They take no guests. Bring them back, or evacuate their guests.
      - { alertname: BilletHostsFlagged, eval_time: 19m }
      - { alertname: BilletHostsFlagged, eval_time: 34m }
      - alertname: BilletHostsFlagged
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'Hosts in billet that lack something their guests hold: 1.'
              description: Each host's flags say what it lacks. Correct its description, or move guests away.

  - name: an alert stays on through a change of leader
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x9 0x9 }
      - { series: 'billet_leader{job="billet",instance="b"}', values: 0x9 1x9 }
      - { series: 'billet_hosts_down{job="billet",instance="a"}', values: 1x20 }
      - { series: 'billet_hosts_down{job="billet",instance="b"}', values: 1x20 }
    alert_rule_test:
      - alertname: BilletHostsDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'Hosts down in billet: 1.'
              description: They take no guests. Bring them back, or evacuate their guests.

  - name: a hold lapses, and a restart is not a lapse
    interval: 1m
    input_series:
      - { series: 'billet_holds_lapsed_total{job="billet",instance="a"}', values: 7x4 0x40 }
      - { series: 'billet_holds_lapsed_total{job="billet",instance="b"}', values: 0x9 1x35 }
    alert_rule_test:
      - { alertname: BilletHoldsLapsing, eval_time: 9m }
      - alertname: BilletHoldsLapsing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'Holds in billet have run out unconfirmed.'
              description: Their room is on offer again. If one of those guests did boot, adopt it, and raise hold_ms.
      - { alertname: BilletHoldsLapsing, eval_time: 30m }

  - name: a move stays open for over an hour
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_leader{job="billet",instance="b"}', values: 0x60 }
      - { series: 'billet_oldest_move_age_seconds{job="billet",instance="a"}', values: 3540+60x3 0 }
      - { series: 'billet_oldest_move_age_seconds{job="billet",instance="b"}', values: 9000x5 }
    alert_rule_test:
      - { alertname: BilletMoveStuck, eval_time: 1m }
      - alertname: BilletMoveStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'A move in billet has been open for 1h 1m 0s.'
              description: Its guest claims two hosts until the move is confirmed or reverted.
      - { alertname: BilletMoveStuck, eval_time: 4m }

  - name: a flavor runs low and then out
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_leader{job="billet",instance="b"}', values: 0x60 }
      - { series: 'billet_flavor_fits{job="billet",instance="a",flavor="large"}', values: 9x19 0x10 }
      - { series: 'billet_flavor_fits{job="billet",instance="a",flavor="small"}', values: 10x30 }
      - { series: 'billet_flavor_fits{job="billet",instance="b",flavor="small"}', values: 0x30 }
    alert_rule_test:
      - { alertname: BilletFlavorNearlyFull, eval_time: 14m }
      - alertname: BilletFlavorNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, flavor: large }
            exp_annotations:
              summary: 'Room for large in billet is down to 9.'
              description: Add or enable hosts, or release guests.
      - { alertname: BilletFlavorFull, eval_time: 24m }
      - alertname: BilletFlavorFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: billet, flavor: large }
            exp_annotations:
              summary: 'No more large fits in billet.'
              description: Run billet explain with that flavor, to see which filter removes the last hosts.

  - name: a chosen flavor does not exist
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_leader{job="billet",instance="b"}', values: 0x60 }
      - series: 'billet_flavor_error{job="billet",instance="a",flavor="lrage",reason="unknown_flavor"}'
        values: 1x20
    alert_rule_test:
      - { alertname: BilletFlavorUncounted, eval_time: 14m }
      - alertname: BilletFlavorUncounted
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, flavor: lrage, reason: unknown_flavor }
            exp_annotations:
              summary: 'Room for lrage in billet cannot be counted: unknown_flavor.'
              description: No alert will say when it runs out. Correct the flavor, or its name in capacity_flavors.

  - name: a failure would strand guests, and a label is mistyped
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_domains_at_risk{job="billet",instance="a",each="host"}', values: 0x60 }
      - { series: 'billet_domains_at_risk{job="billet",instance="a",each="rack"}', values: 2x60 }
      - series: 'billet_survival_error{job="billet",instance="a",each="rwo",reason="unknown_label"}'
        values: 1x60
    alert_rule_test:
      - { alertname: BilletFailureWouldStrandGuests, eval_time: 29m }
      - alertname: BilletFailureWouldStrandGuests
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, each: rack }
            exp_annotations:
              summary: 'In billet, 2 of the rack domains could not fail without stranding guests.'
              description: Run billet survive to see who, and billet plan or billet purchase to make room.
      - { alertname: BilletSurvivalUncounted, eval_time: 29m }
      - alertname: BilletSurvivalUncounted
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, each: rwo, reason: unknown_label }
            exp_annotations:
              summary: 'The loss of a rwo in billet cannot be tried: unknown_label.'
              description: No alert will say when it would strand guests. Correct its name in survive_each.

  - name: a mirror finds orphans, and later stops
    interval: 1m
    input_series:
      - { series: 'billet_leader{job="billet",instance="a"}', values: 1x60 }
      - { series: 'billet_sync_timestamp_seconds{job="billet",instance="a",source="prod"}', values: 0+60x35 }
      - { series: 'billet_sync_findings{job="billet",instance="a",kind="orphan_allocation"}', values: 2x35 }
    alert_rule_test:
      - { alertname: BilletSyncFindings, eval_time: 29m }
      - alertname: BilletSyncFindings
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, kind: orphan_allocation }
            exp_annotations:
              summary: 'Findings of the kind orphan_allocation in billet: 2.'
              description: Run billet findings to list them.
      - { alertname: BilletSyncStale, eval_time: 45m }
      - alertname: BilletSyncStale
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet }
            exp_annotations:
              summary: 'billet was last synced 15m 0s ago.'
              description: Its books are drifting. The log of billet sync says why its readings fail.

  - name: Nova turns down billet's hosts for a while, in a cloud that is often full
    interval: 1m
    input_series:
      - {
          series: 'billet_nova_fallbacks_total{job="billet",instance="a",reason="rejected"}',
          values: 0x20 0+2x20,
        }
      - {
          series: 'billet_nova_fallbacks_total{job="billet",instance="a",reason="no_valid_host"}',
          values: 0+5x41,
        }
    alert_rule_test:
      - { alertname: BilletNovaFallingBack, eval_time: 23m }
      - alertname: BilletNovaFallingBack
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: billet, reason: rejected }
            exp_annotations:
              summary: 'Nova keeps scheduling without billet: rejected.'
              description: The console and the log of Nova's scheduler say why.
