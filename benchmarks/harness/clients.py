"""The libraries that call a model, set up once as their docs say. All ask for JSON in the reply's content."""

import instructor
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import twintrack

MODEL = "bench"


def sdk(base_url: str) -> AsyncOpenAI:
    return AsyncOpenAI(base_url=base_url, api_key="unused")


def twintrack_client(base_url: str) -> twintrack.Client:
    return twintrack.Client(base_url=base_url, model=MODEL)


def instructor_client(base_url: str) -> instructor.AsyncInstructor:
    return instructor.from_openai(sdk(base_url), mode=instructor.Mode.JSON)  # JSON_SCHEMA refuses maps.


def pydantic_ai_model(base_url: str) -> OpenAIChatModel:
    return OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=sdk(base_url)))


def pydantic_ai_agent(model: OpenAIChatModel, output: type[BaseModel], instructions: str | None = None) -> Agent:
    return Agent(model, output_type=NativeOutput(output), instructions=instructions, name="bench")
