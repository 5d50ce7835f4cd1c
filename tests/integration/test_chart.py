"""The chart, as Helm and Kustomize render it and as a real API server takes it."""

import json
import subprocess
from importlib import import_module
from importlib.metadata import version

import pytest
import yaml

from citewell_cli.local.conda import conda_prefix
from citewell_cli.topology import SERVICES
from citewell_common.settings import Settings
from tests.support.control_plane import CHART, PACKAGES, ControlPlane, helm
from tests.support.waiting import eventually

ROOT = CHART.parents[1]
PRODUCTION = f"--values={CHART}/values-production.yaml"
DEPLOYMENTS = {f"citewell-{name}" for name in (*SERVICES, "ingestion")}
BUNDLED = {f"citewell-{name}" for name in ("postgres", "opensearch", "nats", "temporal", "blobs")}


def by_kind(manifests):
    found = {}
    for each in filter(None, yaml.safe_load_all(manifests)):
        found.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
    return found


def rendered(*arguments, **values):
    return by_kind(helm("template", "citewell", CHART, *arguments, values=values).stdout)


def container_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def variables_of(workload):
    return {each["name"]: each.get("value") for each in container_of(workload)["env"]}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_controllers()
        yield cluster


@pytest.mark.parametrize(
    "values", [CHART / "values-production.yaml", ROOT / "deploy/k8s/development/values.yaml"]
)
def test_it_passes_lint(values):
    helm("lint", "--strict", CHART, f"--values={values}")
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version("citewell")


def test_it_is_installed_and_upgraded_under_restricted_admission(cluster):
    def state(kind):
        items = cluster.json("get", kind, "--namespace=acme")["items"]
        return {each["metadata"]["name"]: each for each in items}

    def components():
        return {
            f"citewell-{pod['metadata']['labels']['app.kubernetes.io/component']}"
            for pod in state("pods").values()
        }

    def secrets():
        return [state("secrets")[name]["data"] for name in ("citewell", "citewell-tls")]

    cluster.create_restricted_namespace("acme")
    release = "citewell", CHART, "--namespace=acme", "--set=internalTls.enabled=true"
    said = cluster.helm("install", *release).stderr
    eventually(lambda: components() == DEPLOYMENTS | BUNDLED | {"citewell-migration"}, 60)
    before, jobs = secrets(), state("jobs")
    changes = {
        "image": {"tag": "next"},
        "ingress": {"enabled": True, "host": "a.example.com", "grpcHost": "b.example.com"},
        "monitoring": {"dashboard": True},
        "trustedCaConfigMap": "trusted",
    }
    said += cluster.helm("upgrade", *release, values=changes).stderr
    assert "PodSecurity" not in said
    assert secrets() == before
    [(name, job)] = state("jobs").items()
    assert (name in jobs, container_of(job)["image"]) == (False, "citewell:next")
    test = helm("template", *release, "--show-only=templates/tests/question.yaml", values=changes).stdout
    cluster.kubectl("create", "--filename=-", stdin=test)
    cluster.helm("uninstall", "citewell", "--namespace=acme")
    assert state("secrets")["citewell"]["data"] == before[0]


def test_each_service_has_all_its_parts():
    objects = rendered()
    for kind in ("Deployment", "ServiceAccount", "HorizontalPodAutoscaler", "PodDisruptionBudget"):
        assert objects[kind].keys() == DEPLOYMENTS
    assert objects["NetworkPolicy"].keys() == DEPLOYMENTS | BUNDLED | {"deny-all"}
    for container in map(container_of, objects["Deployment"].values()):
        assert container.keys() >= {"startupProbe", "livenessProbe", "readinessProbe", "resources"}
        assert container["securityContext"]["readOnlyRootFilesystem"]
    with_tokens = [
        name for name, each in objects["ServiceAccount"].items() if each["automountServiceAccountToken"]
    ]
    assert with_tokens == ["citewell-sandbox-broker"]


def test_network_policies_admit_just_those_that_have_an_address():
    objects = rendered()
    users = {
        **objects["Deployment"],
        **objects["Job"],
        "temporal": objects["StatefulSet"]["citewell-temporal"],
    }
    for name in objects["Service"].keys() - {"citewell-gateway"}:
        [peer] = objects["NetworkPolicy"][name]["spec"]["ingress"][-1]["from"]
        told = {
            each["metadata"]["labels"]["app.kubernetes.io/component"]
            for each in users.values()
            if any(name in (value or "") for value in variables_of(each).values())
        }
        assert set(peer["podSelector"]["matchExpressions"][0]["values"]) == told, name


@pytest.mark.parametrize("arguments", [[], [PRODUCTION]], ids=["default", "production"])
def test_each_service_gets_the_settings_that_it_requires(arguments):
    for deployment in rendered(*arguments)["Deployment"].values():
        _, service = container_of(deployment)["args"]
        module = import_module(f"citewell_{service.replace('-', '_')}.settings")
        [settings] = (each for each in Settings.__subclasses__() if each.__module__ == module.__name__)
        required = {
            f"CITEWELL_{name.upper()}" for name, field in settings.model_fields.items() if field.is_required()
        }
        assert required <= variables_of(deployment).keys()


def test_the_entailment_model_is_replaced_only_where_it_runs():
    deployments = rendered(entailment={"model": "/models/nli", "languages": ["en", "no"]})["Deployment"]
    retrieval = variables_of(deployments["citewell-retrieval"])
    assert retrieval["CITEWELL_ENTAILMENT_MODEL"] == "/models/nli"
    assert retrieval["CITEWELL_ENTAILMENT_LANGUAGES"] == "en,no"
    assert "CITEWELL_ENTAILMENT_MODEL" not in variables_of(deployments["citewell-ingestion"])


def test_production_has_no_server_and_no_password_of_its_own():
    objects = rendered(PRODUCTION, existingSecret="mine", internalTls={"existingSecret": "my-tls"})
    assert not objects.keys() & {"Secret", "StatefulSet"}
    assert '"name": "citewell"' not in json.dumps(
        [container_of(each) for each in objects["Deployment"].values()]
    )
    annotations = objects["Ingress"]["citewell-grpc"]["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/backend-protocol"] == "GRPC"


def test_a_service_overrides_the_defaults_and_text_stays_text():
    env = {"CITEWELL_OPENSEARCH_INDEX": "mine", "NOTE": 'a: "$(HOME)"\n', "BIG": 10_000_000, "LIST": ["a"]}
    objects = rendered(services={"ingestion": {"replicas": 0, "autoscaling": {"enabled": False}, "env": env}})
    ingestion = objects["Deployment"]["citewell-ingestion"]
    assert (ingestion["spec"]["replicas"], len(objects["HorizontalPodAutoscaler"])) == (0, 6)
    assert len(variables_of(ingestion)) == len(container_of(ingestion)["env"])
    assert [variables_of(ingestion)[name] for name in env] == ["mine", 'a: "$$(HOME)"\n', "10000000", '["a"]']


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("services.gateway.replicas=two", "'/services/gateway/replicas': got string, want integer"),
        ("services.gatewy.replicas=2", "'gatewy' not allowed"),
        ("defaults.resources.limits.memory=1GB", "'1GB' does not match pattern"),
        ("logLevel=verbose", "must be one of 'debug'"),
        ("publicUrl=citewell.example.com", "'/publicUrl'"),
        ("nats.bundled=false", "nats.existingSecret"),
        ("blobs.url=s3://mine", "blobs.bundled"),
        ("ingress.enabled=true", "needs ingress.host"),
        ("sandbox.namespace=default", "can't be the release's own"),
    ],
)
def test_a_bad_value_is_named(setting, message):
    assert message in helm("template", CHART, "--namespace=default", f"--set={setting}", check=False).stderr


@pytest.mark.parametrize(("overlay", "servers"), [("development", BUNDLED), ("production", set())])
def test_an_overlay_builds_the_same_each_time_and_is_accepted(cluster, overlay, servers):
    programs = conda_prefix(PACKAGES) / "bin"
    options = "--enable-helm", f"--helm-command={programs}/helm", "--load-restrictor=LoadRestrictionsNone"
    command = [programs / "kustomize", "build", *options, ROOT / "deploy/k8s" / overlay]
    built = subprocess.check_output(command, text=True)
    assert built == subprocess.check_output(command, text=True)
    assert (by_kind(built)["Deployment"].keys(), set(by_kind(built).get("StatefulSet", ()))) == (
        DEPLOYMENTS,
        servers,
    )
    cluster.kubectl("apply", "--filename=-", stdin=built)


def test_skaffold_names_what_is_there():
    config = yaml.safe_load((ROOT / "skaffold.yaml").read_text())
    for artifact in config["build"]["artifacts"]:
        assert f" AS {artifact['docker']['target']}\n" in (ROOT / "Dockerfile").read_text()
    [release], [profile] = config["deploy"]["helm"]["releases"], config["profiles"]
    values = [f"--set={name}={value}" for name, value in profile["patches"][0]["value"].items()]
    values += [f"--set={name}=built" for name in release["setValueTemplates"]]
    objects = rendered(*(f"--values={ROOT / path}" for path in release["valuesFiles"]), *values)
    broker = objects["Deployment"]["citewell-sandbox-broker"]
    assert container_of(broker)["image"] == variables_of(broker)["CITEWELL_SANDBOX_IMAGE"] == "built:built"
    assert (ROOT / profile["manifests"]["kustomize"]["paths"][0] / "kustomization.yaml").exists()
