"""Lets a request to Bedrock be signed where AWS has no credentials, since a replay needs none.

A stand-in in the environment would hide a profile or a role, so one is given only once all of
AWS's own sources have failed.
"""

from collections.abc import Callable
from typing import Any

from ..._util.secrets import STAND_IN
from .ownership import current_owner

_KEY = f"{STAND_IN}AWS_ACCESS_KEY_ID"


def sign(original: Callable[..., None]) -> Callable[..., None]:
    """Wraps `RequestSigner.sign`, which boto3's clients call."""

    def sign_or_stand_in(
        signer: Any, operation_name: str, request: Any, *more: Any, **options: Any
    ) -> None:
        from botocore.exceptions import NoCredentialsError

        try:
            original(signer, operation_name, request, *more, **options)
        except NoCredentialsError:
            if not (current_owner() and operation_name.startswith(("Converse", "InvokeModel"))):
                raise
            request.headers["Authorization"] = _KEY

    return sign_or_stand_in


def get_credentials(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wraps the method of boto3's `Session`, which SDKs call to sign by themselves."""

    def own_or_stand_in(session: Any) -> Any:
        from botocore.credentials import Credentials

        return original(session) or (current_owner() and Credentials(_KEY, _KEY))

    return own_or_stand_in
