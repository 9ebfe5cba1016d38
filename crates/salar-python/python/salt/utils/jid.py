import datetime


def gen_jid(_opts: object = None) -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d%H%M%S%f")
