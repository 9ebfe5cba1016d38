# Give `web.health` as the health check of a plan. It fails if the `listen` line goes from shop.conf.
the shop listens:
  cmd.run:
    - name: grep -q listen {{ grains.home }}/shop.conf
