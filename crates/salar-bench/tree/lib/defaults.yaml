port: 80
workers: 8
limits: {files: 1024, memory: 1G}
