## test.check_pillar
shop-settings:
  test.check_pillar:
    - string: [shop:domain]
    - integer: [shop:port]
    - failhard: True

## test.configurable_test_state
rehearsal:
  test.configurable_test_state:
    - changes: True
    - result: False
    - comment: This is how a failure looks.

## test.fail_with_changes
half-done:
  test.fail_with_changes

## test.fail_without_changes
unsupported-system:
  test.fail_without_changes:
    - comment: The shop needs Debian.

## test.nop
shop-is-ready:
  test.nop

## test.show_notification
reminder:
  test.show_notification:
    - text: Restart the workers after this run.

## test.succeed_with_changes
always-trigger:
  test.succeed_with_changes

## test.succeed_without_changes
nothing-to-do:
  test.succeed_without_changes
