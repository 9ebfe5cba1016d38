from typing import Any


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)


class CommandExecutionError(SaltException):
    def __init__(self, message: object = "", info: Any = None) -> None:
        super().__init__(f"{message}: {info}" if info else message)
        self.error, self.info = str(message), info
        self.strerror_without_changes = self.strerror


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class CommandNotFoundError(SaltException):
    pass


class MinionError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class TimeoutError(SaltException):
    pass
