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


class CommandNotFoundError(SaltException):
    pass


class InvalidKeyError(SaltException, ValueError):
    pass


def _derive(base: type, names: str) -> None:
    globals().update({name: type(name, (base,), {"__module__": __name__}) for name in names.split()})


_derive(RuntimeError, "LoggingRuntimeError")
_derive(SystemExit, "MasterExit SaltSystemExit")
_derive(
    SaltException,
    """AuthenticationError AuthorizationError EauthAuthenticationError FileLockError
    FileserverConfigError GitLockError GitRemoteError LoaderError MinionError MissingSmb NotImplemented NxosError
    PkgParseError PublishError SaltCacheError SaltClientError SaltClientTimeout SaltCloudException
    SaltConfigurationError SaltDaemonNotRunning SaltDeserializationError SaltMasterError SaltMasterUnresolvableError
    SaltNoMinionsFound SaltRenderError SaltReqTimeoutError SaltRunnerError SaltSyndicMasterError SaltValidationError
    SaltWheelError TemplateError TimedProcTimeoutError TimeoutError TokenAuthenticationError TokenExpiredError
    UnsupportedAlgorithm""",
)
_derive(
    CommandExecutionError,
    "ArgumentValueError CheckError CodePageError InvalidConfigError InvalidEntityError VMwareSaltError",
)
_derive(globals()["NxosError"], "NxosCliError NxosClientError NxosRequestNotSupported")
_derive(
    globals()["SaltCloudException"],
    """SaltCloudConfigError SaltCloudExecutionFailure SaltCloudExecutionTimeout SaltCloudNotFound
    SaltCloudPasswordError SaltCloudSystemExit""",
)
_derive(
    globals()["VMwareSaltError"],
    """VMwareApiError VMwareConnectionError VMwareNotFoundError VMwareObjectExistsError VMwareObjectNotFoundError
    VMwareObjectRetrievalError VMwarePowerOnError VMwareRuntimeError VMwareSystemError VMwareVmCreationError
    VMwareVmRegisterError""",
)
_derive(globals()["VMwareApiError"], "VMwareFileNotFoundError")
_derive(globals()["VMwareObjectRetrievalError"], "VMwareMultipleObjectsError")
