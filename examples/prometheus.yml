# Scrapes a Plimsoll on this machine, and evaluates its alerts. `plimsoll rules` prints the rule file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [plimsoll.rules.yml]
scrape_configs:
  - job_name: plimsoll
    static_configs:
      - targets: [localhost:10308]
