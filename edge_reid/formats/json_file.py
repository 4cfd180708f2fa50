"""JSON files that users bring."""

import json
from pathlib import Path
from typing import Any

from edge_reid.core.errors import InputError

MAX_JSON_BYTES = 2_000_000_000


def read_json(file: Path) -> Any:
    try:
        if file.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{file} is larger than {MAX_JSON_BYTES // 1_000_000} MB")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror})") from None
    try:
        return json.loads(content)
    except RecursionError:
        raise InputError(f"{file} is not valid JSON (it is nested too deeply)") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON ({error})") from None
