import os
import pwd


def get_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name
