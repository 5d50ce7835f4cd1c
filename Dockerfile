# Two images: `--target services` for all six services, and `--target sandbox` for users' code.
# The base is Debian 13 or newer, or built on it. Behind a proxy, add your CA certificate to the base.
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim

FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8

FROM python AS builder
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir uv==0.13.15 \
    && /opt/uv/bin/uv venv --python /usr/bin/python3 /opt/venv
ENV PATH=$PATH:/opt/uv/bin VIRTUAL_ENV=/opt/venv UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source

FROM builder AS sandbox-packages
COPY requirements-sandbox.lock .
ARG SANDBOX_PACKAGES=""
RUN uv pip install --requirements requirements-sandbox.lock ${SANDBOX_PACKAGES}

FROM python AS sandbox
COPY --from=sandbox-packages /opt/venv /opt/venv
USER 65532:65532

FROM builder AS dependencies
COPY pyproject.toml requirements.lock ./
RUN uv pip install --requirements pyproject.toml --constraints requirements.lock

FROM dependencies AS project
COPY . .
RUN uv pip install --no-deps --prefix /opt/project . \
    && HF_HOME=/opt/models PYTHONPATH="$(echo /opt/project/lib/*/site-packages)" \
        python -c 'from citewell_common import onnx_files as files; files.onnx_files(); files.entailment_files()' \
    && chmod -R a+rX /opt/models

FROM python AS services
# Debian's names for Tesseract's languages, or `all`.
ARG OCR_LANGUAGES="eng chi-sim deu fra ita jpn kor nld por rus spa"
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libvips-tools \
        tesseract-ocr $(printf 'tesseract-ocr-%s ' ${OCR_LANGUAGES}) \
    && rm -rf /var/lib/apt/lists/*
# The dependencies are a layer of their own, which a change to the code leaves as it is.
COPY --from=dependencies /opt/venv /opt/venv
COPY --from=project /opt/models /opt/models
COPY --from=project /opt/project /opt/venv
ENV HOME=/tmp HF_HOME=/opt/models HF_HUB_OFFLINE=1 CITEWELL_LISTEN_HOST=0.0.0.0
USER 65532:65532
ENTRYPOINT ["citewell"]
