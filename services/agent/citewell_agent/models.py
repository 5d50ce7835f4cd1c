from citewell.v1.models_pb2 import Model
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity


async def open_model(identity: Identity, caller: Caller, name: str, *, on_fallback: bool) -> Model:
    """It has no provider if no model is named and there is no default."""
    model = await identity.named_model(caller.workspace, name)
    return (
        await identity.named_model(caller.workspace, model.fallback)
        if on_fallback and model.fallback
        else model
    )
