"""Translating storage options between fsspec and deltalake, which has its own client."""

import os
from collections.abc import Mapping
from typing import Any

from merlin_io.discovery.lakes.refusals import UnsupportedTableError
from merlin_io.discovery.location import StorePath

# What s3fs calls an option, and then botocore's and deltalake's names, less any `aws_`.
_S3 = {
    "key": ("access_key_id",),
    "secret": ("secret_access_key",),
    "token": ("session_token", "token"),
    "endpoint_url": ("endpoint_url", "endpoint"),
}
_AZURE = ("account_name", "account_key", "sas_token", "tenant_id", "client_id", "client_secret")


def deltalake_address(folder: StorePath) -> tuple[str, dict[str, str]]:
    """Return the URL and the options with which deltalake reaches a folder."""
    folder = folder.aliases()[0]
    if folder.filesystem is None:
        return folder.path, {}
    given = folder.remote.backend.storage_options
    if "s3" in folder.protocols:
        return f"s3://{folder.path}", _for_s3(given)
    if "abfs" in folder.protocols:
        spelled = (part.partition("=") for part in given.get("connection_string", "").split(";"))
        names = {
            "AccountName": "account_name",
            "AccountKey": "account_key",
            "BlobEndpoint": "endpoint",
        }
        options = {names[key]: value for key, _, value in spelled if key in names}
        options |= {name: str(given[name]) for name in _AZURE if given.get(name)}
        return f"az://{folder.path}", _allowing_http(options, options.get("endpoint"))
    if "gs" in folder.protocols:
        token = given.get("token")
        is_file = isinstance(token, str) and os.path.isfile(token)
        anonymous = {"skip_signature": "true"} if token == "anon" else {}
        return f"gs://{folder.path}", {"service_account": token} if is_file else anonymous
    raise UnsupportedTableError("deltalake is used only on disks, S3, Azure and Google's store")


def fsspec_options(url: str, given: Mapping[str, str]) -> dict[str, Any]:
    """Return the options with which fsspec reaches what deltalake does with these."""
    own = {
        name.lower().removeprefix("aws_").removeprefix("azure_").removeprefix("storage_"): value
        for name, value in given.items()
    }
    options: dict[str, Any] = {}
    if url.startswith("s3"):
        options = {ours: own[name] for ours, names in _S3.items() for name in names if name in own}
        options |= {"client_kwargs": {"region_name": own["region"]}} if "region" in own else {}
        options |= {"anon": True} if own.get("skip_signature", "").lower() == "true" else {}
    elif url.startswith(("az", "abfs")):
        options = {name: own[name] for name in _AZURE if name in own}
    elif url.startswith("gs"):
        path = own.get("google_service_account") or own.get("service_account")
        options = {"token": path} if path else {}
    return options


def _for_s3(given: Mapping[str, Any]) -> dict[str, str]:
    client = {k.removeprefix("aws_"): v for k, v in (given.get("client_kwargs") or {}).items()}
    options = {names[0]: given.get(ours) or client.get(names[0]) for ours, names in _S3.items()}
    options["region"] = client.get("region_name")
    if given.get("anon"):
        options["skip_signature"] = "true"
    elif given.get("profile") and not options["access_key_id"]:
        from botocore.session import Session

        session = Session(profile=given["profile"])
        if found := session.get_credentials():
            keys = found.get_frozen_credentials()
            options |= {"access_key_id": keys.access_key, "secret_access_key": keys.secret_key}
            options["session_token"] = keys.token
        options["region"] = options["region"] or session.get_config_variable("region")
    environment = os.environ
    endpoint = options["endpoint_url"] or environment.get("AWS_ENDPOINT_URL")
    if endpoint and not (
        options["region"] or {"AWS_REGION", "AWS_DEFAULT_REGION"} & {*environment}
    ):
        options["region"] = "us-east-1"  # Or deltalake would ask an EC2 machine where it is.
    return _allowing_http({f"aws_{k}": str(v) for k, v in options.items() if v}, endpoint)


def _allowing_http(options: dict[str, str], endpoint: str | None) -> dict[str, str]:
    return options | {"allow_http": "true"} if (endpoint or "").startswith("http:") else options
