import os

import platformdirs
import pytest

from twintrack.errors import ConfigError


@pytest.fixture(scope="session")
def model_cache():
    from twintrack.local import weights

    cache = platformdirs.user_cache_path("twintrack")
    try:
        weights.text_model(cache)
        weights.embedding_model(cache)
    except ConfigError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return cache
