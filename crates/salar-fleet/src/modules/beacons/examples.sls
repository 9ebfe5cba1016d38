## beacon.present
watch-sshd:
  beacon.present:
    - save: True
    - beacon_module: inotify
    - files:
        /etc/ssh/sshd_config:
          mask: [modify]
    - disable_during_state_run: True

## beacon.absent
watch-sshd:
  beacon.absent:
    - save: True

## beacon.enabled
watch-sshd:
  beacon.enabled

## beacon.disabled
watch-sshd:
  beacon.disabled
