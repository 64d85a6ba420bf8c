from pathlib import Path

import pytest

from twintrack import Client, ConfigError
from twintrack.settings import load, other_endpoint


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"api_key": "k"}, "TWINTRACK_BASE_URL"),
        ({"model": "m"}, "TWINTRACK_PROVIDER"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "TWINTRACK_MODEL"),
        ({"provider": "glm"}, "TWINTRACK_MODEL"),
        ({"provider": "nope", "model": "m"}, "deepseek"),
        ({"base_url": "localhost:8000", "model": "m"}, "http://"),
        ({"provider": "glm", "model": "m", "api_key": "密钥"}, "ASCII"),
        ({"deadline": 0}, "TWINTRACK_DEADLINE"),
        ({"backup_models": "qwen3:8b"}, "preset:model"),
    ],
)
def test_a_wrong_configuration_names_what_is_wrong(keywords, named):
    with pytest.raises(ConfigError, match=named):
        Client(**keywords)


def test_an_env_file_as_windows_saves_it(caplog):
    lines = ["\ufeffTWINTRACK_PROVIDER=DeepSeek ", "", "twintrack_model='chat'", "DEEPSEEK_API_KEY=k", "PORT=x"]
    Path(".env").write_bytes("\r\n".join([*lines, "TWINTRACK_DEADLINE=", "TWINTRACK_MODLE=x"]).encode())
    endpoint = load().endpoint()
    assert (endpoint.base_url, endpoint.model, endpoint.api_key) == ("https://api.deepseek.com", "chat", "k")
    assert caplog.messages == ["TWINTRACK_MODLE is not a setting; did you mean TWINTRACK_MODEL?"]


def test_an_env_file_in_another_encoding_is_named():
    Path(".env").write_text("TWINTRACK_MODEL=m", "utf-16")
    with pytest.raises(ConfigError, match="UTF-8"):
        load()


def test_a_provider_s_key_goes_to_that_provider_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    assert load(provider="openai", model="m").endpoint().api_key == "for-openai"
    assert load(provider="openai", base_url="http://127.0.0.1:1/v1", model="m").endpoint().api_key is None
    assert load(provider="glm", model="m").endpoint().api_key is None


def test_the_environment_s_key_does_not_follow_keywords_to_another_server(monkeypatch):
    for name, value in {"PROVIDER": "glm", "MODEL": "m", "API_KEY": "for-glm"}.items():
        monkeypatch.setenv(f"TWINTRACK_{name}", value)
    assert load(model="other").endpoint().api_key == "for-glm"
    assert load(provider="deepseek").endpoint().api_key is None
    assert "for-glm" not in repr((load(), load().endpoint()))


def test_backups_share_the_key_only_on_the_same_provider():
    main = load(provider="glm", model="m", api_key="for-glm").endpoint()
    same, other = other_endpoint("qwen3:8b", main), other_endpoint("ollama:qwen3:8b", main)
    assert (same.model, same.base_url, same.api_key) == ("qwen3:8b", main.base_url, "for-glm")
    assert (other.model, other.provider, other.api_key) == ("qwen3:8b", "ollama", None)
