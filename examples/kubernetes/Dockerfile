# From the repository's root: docker build -f examples/kubernetes/Dockerfile -t firesteel:0.1.0 .

FROM rust:1.95-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends cmake python3-venv
RUN python3 -m venv /tools && /tools/bin/pip install 'maturin>=1.9.4,<2'
WORKDIR /source
COPY Cargo.toml Cargo.lock pyproject.toml README.md LICENSE ./
COPY src src
COPY python python
RUN /tools/bin/maturin build --release --locked --out /wheels

# The same Debian release, since the wheel needs the C library that it was built with.
FROM python:3.12-slim-bookworm
# Add the libraries that your Python functions import.
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl
RUN useradd --uid 10001 --user-group --no-create-home firesteel
USER 10001:10001
WORKDIR /tmp
ENV PYTHONUNBUFFERED=1
CMD ["firesteel", "--help"]
