import typer

from citewell import Client
from citewell.errors import FailedPrecondition
from citewell.v1.model_checks_pb2 import CheckModelRequest, DiscoverModelsRequest
from citewell.v1.models_pb2 import Model
from citewell_cli.output import AsJson, show, show_json

models = typer.Typer(no_args_is_help=True)


@models.command("test")
def check_model(name: str, as_json: AsJson = False) -> None:
    """Call a model, also with a tool and a schema, and say what it can't do."""
    client = Client()
    result = client.model_checks.CheckModel(CheckModelRequest(model=client.get(Model, name)))
    if result.error:
        raise FailedPrecondition(result.error)
    if as_json:
        show_json(result)
        return
    show(f"It works, and answered in {result.seconds:.1f} s.")
    if result.dimensions:
        show(f"Its vectors have {result.dimensions} dimensions.")
    for limitation in result.limitations:
        show(limitation)


@models.command("discover")
def discover_models(name: str, as_json: AsJson = False) -> None:
    """List the models that this Model's server offers."""
    client = Client()
    result = client.model_checks.DiscoverModels(DiscoverModelsRequest(model=client.get(Model, name)))
    if result.error:
        raise FailedPrecondition(result.error)
    if as_json:
        show_json(result)
        return
    for model in result.models:
        show(model)
