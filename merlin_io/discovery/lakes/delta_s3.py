"""Giving deltalake, which has its own client for S3, the address and keys that s3fs has."""

import os
import re
from typing import Any

from merlin_io.discovery.location import StorePath
from merlin_io.discovery.log_errors import UnsupportedTableError

# What s3fs calls an option, and its name in botocore and deltalake, less `aws_`.
_KEYS = {"key": "access_key_id", "secret": "secret_access_key", "token": "session_token"}


def deltalake_address(folder: StorePath) -> tuple[str, dict[str, str]]:
    """Return the URL and the options with which deltalake reaches a folder."""
    folder = folder.aliases()[0]
    if folder.filesystem is None:
        return folder.path, {}
    if "s3" not in folder.protocols:
        raise UnsupportedTableError(
            "only a disk or S3 is reached by its path; give Dataset a DeltaTable at the version "
            "that you want, and storage_options for its files"
        )
    return f"s3://{folder.path}", _options_of(folder.remote.backend)


def _options_of(s3fs: Any) -> dict[str, str]:
    given = s3fs.storage_options
    client = {k.removeprefix("aws_"): v for k, v in (given.get("client_kwargs") or {}).items()}
    options = {name: given.get(ours) or client.get(name) for ours, name in _KEYS.items()}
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
    # The client's endpoint may also come from a profile or a variable that deltalake ignores.
    endpoint = s3fs.s3.meta.endpoint_url
    if not re.fullmatch(r"https://s3([.-][a-z0-9-]+)?\.amazonaws\.com", endpoint):
        options["endpoint_url"] = endpoint
        if not (options["region"] or {"AWS_REGION", "AWS_DEFAULT_REGION"} & {*os.environ}):
            options["region"] = "us-east-1"  # Or deltalake would ask an EC2 machine where it is.
    http = {"allow_http": "true"} if endpoint.startswith("http:") else {}
    return {f"aws_{name}": str(value) for name, value in options.items() if value} | http
