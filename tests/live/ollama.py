"""A small real model on an Ollama of its own. The first use downloads about 3.5 GB."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import snapshot_download

from citewell_cli.local.cache import cache_folder
from citewell_cli.local.conda import conda_prefix
from citewell_cli.local.ports import Ports
from tests.support.waiting import eventually

MODEL = "smollm2"
_WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@contextmanager
def local_ollama():
    """Gives the base URL."""
    program = conda_prefix(["ollama ==0.24.0 cpu*"]) / "bin/ollama"
    address = f"127.0.0.1:{Ports()['http']}"
    home = cache_folder() / "ollama"
    environment = {**os.environ, "OLLAMA_HOST": address, "HOME": str(home), "OLLAMA_NO_CLOUD": "1"}
    home.mkdir(exist_ok=True)

    def succeeds(*arguments):
        return not subprocess.run([program, *arguments], env=environment, capture_output=True).returncode

    with subprocess.Popen([program, "serve"], env=environment) as server:
        try:
            eventually(lambda: succeeds("list"))
            if not succeeds("show", MODEL):
                with TemporaryDirectory() as folder:
                    snapshot_download(_WEIGHTS, local_dir=folder, allow_patterns=["*.safetensors", "*.json"])
                    (recipe := Path(folder, "Modelfile")).write_text("FROM .\n")
                    create = [program, "create", MODEL, "--file", recipe, "--quantize", "q4_K_M"]
                    subprocess.run(create, env=environment, check=True)
            yield f"http://{address}/v1"
        finally:
            server.terminate()
