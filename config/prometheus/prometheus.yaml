# A whole configuration for Prometheus. If you have one already, take `rule_files` and the job from here.
# Paths are relative to this file.

global:
  evaluation_interval: 15s

rule_files:
  - billet-alerts.yaml

scrape_configs:
  # A job is one fleet: a daemon, or all the daemons that share a PostgreSQL store.
  # The alerts look for jobs whose names start with `billet`, such as `billet-east`.
  - job_name: billet
    scrape_interval: 15s
    # Leave this out for a daemon without --tokens. To make the file:
    #   billet token create prometheus --role read --tokens /etc/billet/tokens > billet.token
    authorization:
      credentials_file: billet.token
    # For a daemon with --tls-cert:
    # scheme: https
    # tls_config: { ca_file: billet-ca.pem }
    static_configs:
      - targets: ['127.0.0.1:7878']
