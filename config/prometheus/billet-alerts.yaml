# Alert rules for billet. After changing a threshold: promtool test rules billet-alerts.test.yaml
#
# A job is one fleet. Every daemon of it reports the fleet's gauges, so those are taken from the leader alone, without
# its address: an alert fires once, and a lagging follower cannot raise it. Counters are of a daemon's own work, so
# those are summed.

groups:
  - name: billet-daemons
    rules:
      - alert: BilletNoLeader
        # From `up`, so that it also fires when no daemon answers at all.
        expr: group by (job) (up{job=~"billet.*"}) unless on (job) billet_has_leader == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.job }} has no leader that can be seen, so nothing can be placed.'
          description: Read the daemons' logs, and check that they can reach their store.

      - alert: BilletDaemonDown
        expr: up{job=~"billet.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped.'
          description: Prometheus's page of targets has the cause. A 401 means that its token is wrong.

      - alert: BilletFollowerLagging
        expr: billet_follower_lag_seconds > 10
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its leader.'
          description: Its reads are stale, and it may be unable to take over. Check its way to PostgreSQL.

      - alert: BilletCommitsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (job, le) (rate(billet_stage_duration_seconds_bucket{stage="commit"}[5m]))
          ) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The slowest 1% of commits in {{ $labels.job }} take over {{ $value | humanizeDuration }}.'
          description: Every reply waits for a commit. Check the store's disk, or PostgreSQL.

  - name: billet-fleet
    rules:
      - alert: BilletHostsDown
        expr: max by (job) (billet_hosts_down and on (job, instance) billet_leader == 1) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Hosts down in {{ $labels.job }}: {{ $value }}.'
          description: They take no guests. Bring them back, or evacuate their guests.

      - alert: BilletHostsFlagged
        expr: max by (job) (billet_hosts_flagged and on (job, instance) billet_leader == 1) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Hosts in {{ $labels.job }} that lack something their guests hold: {{ $value }}.'
          description: Each host's flags say what it lacks. Correct its description, or move guests away.

      - alert: BilletHoldsLapsing
        expr: sum by (job) (increase(billet_holds_lapsed_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Holds in {{ $labels.job }} have run out unconfirmed.'
          description: Their room is on offer again. If one of those guests did boot, adopt it, and raise hold_ms.

      - alert: BilletMoveStuck
        expr: max by (job) (billet_oldest_move_age_seconds and on (job, instance) billet_leader == 1) > 3600
        labels: { severity: warning }
        annotations:
          summary: 'A move in {{ $labels.job }} has been open for {{ $value | humanizeDuration }}.'
          description: Its guest claims two hosts until the move is confirmed or reverted.

      - alert: BilletFlavorNearlyFull
        expr: max by (job, flavor) (billet_flavor_fits and on (job, instance) billet_leader == 1) < 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Room for {{ $labels.flavor }} in {{ $labels.job }} is down to {{ $value }}.'
          description: Add or enable hosts, or release guests.

      - alert: BilletFlavorFull
        expr: max by (job, flavor) (billet_flavor_fits and on (job, instance) billet_leader == 1) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No more {{ $labels.flavor }} fits in {{ $labels.job }}.'
          description: Run billet explain with that flavor, to see which filter removes the last hosts.

      - alert: BilletFlavorUncounted
        expr: max by (job, flavor, reason) (billet_flavor_error and on (job, instance) billet_leader == 1) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Room for {{ $labels.flavor }} in {{ $labels.job }} cannot be counted: {{ $labels.reason }}.'
          description: No alert will say when it runs out. Correct the flavor, or its name in capacity_flavors.

      - alert: BilletFailureWouldStrandGuests
        expr: max by (job, each) (billet_domains_at_risk and on (job, instance) billet_leader == 1) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'In {{ $labels.job }}, {{ $value }} of the {{ $labels.each }} domains could not fail without stranding guests.'
          description: Run billet survive to see who, and billet plan or billet purchase to make room.

      - alert: BilletSurvivalUncounted
        expr: max by (job, each, reason) (billet_survival_error and on (job, instance) billet_leader == 1) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The loss of a {{ $labels.each }} in {{ $labels.job }} cannot be tried: {{ $labels.reason }}.'
          description: No alert will say when it would strand guests. Correct its name in survive_each.

      # A daemon that restarts has no series until the next sync, so this looks back.
      - alert: BilletSyncStale
        expr: time() - max by (job) (max_over_time(billet_sync_timestamp_seconds[1d])) > 600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.job }} was last synced {{ $value | humanizeDuration }} ago.'
          description: Its books are drifting. The log of billet sync says why its readings fail.

      - alert: BilletSyncFindings
        expr: max by (job, kind) (billet_sync_findings and on (job, instance) billet_leader == 1) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Findings of the kind {{ $labels.kind }} in {{ $labels.job }}: {{ $value }}.'
          description: Run billet findings to list them.

      # Boots go on without billet, so nothing else shows it.
      - alert: BilletNovaFallingBack
        expr: sum by (job, reason) (increase(billet_nova_fallbacks_total{reason!="no_valid_host"}[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: 'Nova keeps scheduling without {{ $labels.job }}: {{ $labels.reason }}.'
          description: The console and the log of Nova's scheduler say why.
