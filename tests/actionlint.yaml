self-hosted-runner:
  labels: [bench-*]
