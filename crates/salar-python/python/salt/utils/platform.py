"""salar runs only on Linux, and has no proxy minions."""


def is_linux() -> bool:
    return True


def _no() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_netbsd = is_openbsd = _no
is_proxy = is_smartos = is_sunos = is_windows = _no
