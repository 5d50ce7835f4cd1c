"""OpenSearch, set up for one machine. Its own script would start four more Java processes first."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import httpx2

from citewell_cli.local.home import Home
from citewell_cli.local.isolation import server_url
from citewell_cli.local.ports import Ports
from citewell_cli.local.process import HOST, Process, answers_at
from citewell_cli.local.programs import Programs
from citewell_cli.local.warming import warm_up

_MODULES = ("analysis-common", "reindex", "transport-netty4")
_JAVA_OPTIONS = (
    *("-Xms512m", "-Xmx512m", "-XX:MaxDirectMemorySize=256m", "-XX:+ExitOnOutOfMemoryError"),
    "-XX:TieredStopAtLevel=1",  # the second compiler would compete with searches for a small machine's cores
    "-XX:CompileThresholdScaling=0.05",  # or the first 200 searches are interpreted, at half the speed
    # The rest are those that its script gives.
    *("-XX:+UseG1GC", "-XX:G1ReservePercent=25", "-XX:InitiatingHeapOccupancyPercent=30"),
    *("-XX:+UseCompactObjectHeaders", "-XX:+AlwaysPreTouch", "-Xss1m"),
    *(
        "-Djava.awt.headless=true",
        "-Dfile.encoding=UTF-8",
        "-Djava.locale.providers=SPI,CLDR",
        "-Djna.nosys=true",
    ),
    *("-Dio.netty.noUnsafe=true", "-Dio.netty.noKeySetOptimization=true"),
    *("-Dio.netty.recycler.maxCapacityPerThread=0", "-Dio.netty.allocator.numDirectArenas=0"),
    *("-Dlog4j.shutdownHookEnabled=false", "-Dlog4j2.disable.jmx=true"),
    "-Dorg.apache.lucene.store.MMapDirectory.sharedArenaMaxPermits=1",
    "-Dopensearch.distribution.type=tar",
)
_CONSOLE_LOGGING = """\
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{ISO8601} %p %c{1.} %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""


def opensearch(home: Home, programs: Programs, ports: Ports) -> Process:
    installation, folder = programs.prefix / "libexec/opensearch", home.folder("opensearch")
    config, scratch = home.folder("opensearch/config"), home.folder("opensearch/tmp")
    settings = {
        "cluster.name": "citewell",
        "node.name": "local",
        "discovery.type": "single-node",
        "network.host": HOST,
        "http.port": ports["opensearch"],
        "transport.port": ports["opensearch-transport"],
        "path.data": str(folder / "data"),
        "path.logs": str(scratch),
        "cluster.routing.allocation.disk.threshold_enabled": False,  # it stops writes on a 90% full disk
    }
    (config / "opensearch.yml").write_text(json.dumps(settings, indent=2))
    (config / "log4j2.properties").write_text(_CONSOLE_LOGGING)
    command: list[str | Path] = [
        *programs.not_as_root,
        programs.prefix / "lib/jvm/bin/java",
        *_JAVA_OPTIONS,
        f"-javaagent:{installation / 'agent/opensearch-agent.jar'}",
        f"-Djava.io.tmpdir={scratch}",
        f"-Dopensearch.path.home={_with_few_modules(installation, folder / 'program')}",
        f"-Dopensearch.path.conf={config}",
        *("-cp", installation / "lib/*", "org.opensearch.bootstrap.OpenSearch"),
    ]
    url = server_url(home, "opensearch", ports["opensearch"])
    is_healthy = answers_at(url, "/_cluster/health?wait_for_status=yellow&timeout=1s")

    async def is_ready() -> bool:
        if healthy := await is_healthy():
            await warm_up(url)
        return healthy

    http = httpx2.AsyncClient(base_url=url, trust_env=False)

    async def retry_failed_shards() -> None:
        """OpenSearch gives a shard up after five failures in a row, as on a nearly full disk."""
        with suppress(httpx2.TransportError):
            await http.post("/_cluster/reroute?retry_failed=true&metric=none")

    return Process("opensearch", command, is_ready, repair=retry_failed_shards)


def _with_few_modules(installation: Path, view: Path) -> Path:
    shutil.rmtree(view, ignore_errors=True)
    for name in ("modules", "plugins"):
        (view / name).mkdir(parents=True)
    for part in ("bin", "lib"):
        (view / part).symlink_to(installation / part)
    for name in _MODULES:
        shutil.copytree(installation / "modules" / name, view / "modules" / name)
    # It asks for the script engine, which is slow to load, only to offer filters that run scripts.
    descriptor = view / "modules/analysis-common/plugin-descriptor.properties"
    descriptor.write_text(descriptor.read_text().replace("plugins=lang-painless", "plugins="))
    return view
