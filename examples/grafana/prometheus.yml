scrape_configs:
  - job_name: thalweg
    scrape_interval: 5s
    static_configs:
      - targets: ["127.0.0.1:20000"]
