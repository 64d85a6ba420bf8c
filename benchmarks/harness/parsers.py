"""The peers' parsers. Each is prepared once for a schema, and gives an instance of the schema's model or None."""

import json
from collections.abc import Callable
from functools import cache
from types import ModuleType

import json_repair
from agno.utils.string import parse_response_model_str
from baml_py import BamlRuntime
from baml_py.errors import BamlError
from langchain_core.output_parsers import PydanticOutputParser
from pydantic import BaseModel

from benchmarks.harness.schemas import BamlSource, Schema, model_of

Parser = Callable[[str], BaseModel | None]

BAML = "BAML"
JSON_REPAIR_WITH_SCHEMA = "json_repair, with schema"


def _baml(schema: Schema) -> Parser:
    source, model = BamlSource(schema), model_of(schema)
    runtime = BamlRuntime.from_files("baml_src", {"read.baml": source.text()}, {})
    context = runtime.create_context_manager()
    types = ModuleType("types")  # Without generated classes, BAML gives dicts.

    def parse(text: str) -> BaseModel:
        # The call that a generated client makes for `b.parse.Read(text)`.
        value = runtime.parse_llm_response("Read", text, types, types, types, False, context, None, None, {})
        return model.model_validate(source.restored(value))

    return parse


def _json_repair_with_schema(schema: Schema) -> Parser:
    model = model_of(schema)
    return lambda text: model.model_validate(json_repair.loads(text, schema=schema))


def _json_repair(schema: Schema) -> Parser:
    model = model_of(schema)
    return lambda text: model.model_validate(json_repair.loads(text))


def _agno(schema: Schema) -> Parser:
    model = model_of(schema)
    return lambda text: parse_response_model_str(text, model)


def _langchain(schema: Schema) -> Parser:
    return PydanticOutputParser(pydantic_object=model_of(schema)).parse


PEERS = {
    BAML: _baml,
    JSON_REPAIR_WITH_SCHEMA: _json_repair_with_schema,
    "json_repair": _json_repair,
    "Agno": _agno,
    "LangChain": _langchain,
}


def prepared(peer: str, schema: Schema) -> Parser:
    return _prepared(peer, json.dumps(schema))


@cache
def _prepared(peer: str, serialized: str) -> Parser:
    return refusing(PEERS[peer](json.loads(serialized)))


def refusing(parse: Parser, *refusals: type[Exception]) -> Parser:
    """None for a refusal. Any other error is raised, so that a fault of the harness is not scored as a peer's miss."""
    caught = (ValueError, BamlError, *refusals)

    def attempt(text: str) -> BaseModel | None:
        try:
            return parse(text)
        except caught:
            return None

    return attempt
