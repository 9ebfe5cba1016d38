## timezone.system
Europe/Lisbon:
  timezone.system:
    - utc: True
