## schedule.present
hourly-highstate:
  schedule.present:
    - function: state.apply
    - hours: 1
    - splay: 300

## schedule.absent
hourly-highstate:
  schedule.absent

## schedule.enabled
hourly-highstate:
  schedule.enabled

## schedule.disabled
hourly-highstate:
  schedule.disabled
