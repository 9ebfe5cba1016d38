queue:
  name: jobs
  threads: 4
