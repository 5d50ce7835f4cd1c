"""Whether a call may go ahead."""

from google.protobuf.descriptor import MethodDescriptor

from citewell.codec import enum_name
from citewell.errors import PermissionDenied, Unauthenticated
from citewell.fields import option
from citewell.v1 import options_pb2
from citewell.v1.roles_pb2 import Role
from citewell_common.auth.caller import Caller


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("send an API key in the header 'Authorization: Bearer KEY'")
    return secret.strip()


def check_permission(caller: Caller, method: MethodDescriptor) -> None:
    """No role holds the unspecified permission, so an RPC that declares none is refused."""
    if not caller.may(option(method, options_pb2.permission)):
        role = enum_name(Role, caller.role)
        raise PermissionDenied(f"{caller.name} has the role {role}, which may not call {method.name}")
