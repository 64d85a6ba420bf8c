"""An owner's stored spaces."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from pydantic import BaseModel

from twintrack.store.records import NewSpace, Space, SpaceChanges
from twintrack.web.access import owner_of
from twintrack.web.bodies import ERRORS
from twintrack.web.replies import JsonRoute
from twintrack.web.service import service_of


async def _document_owner(
    x_user_id: Annotated[str | None, Header(description="The owner. It is trusted, so your backend sets it.")] = None,
) -> None:
    """Puts the header into the OpenAPI document; `owner_of` reads it."""


router = APIRouter(
    prefix="/api/spaces",
    route_class=JsonRoute,
    responses=ERRORS,
    tags=["spaces"],
    dependencies=[Depends(_document_owner)],
)


class SpaceList(BaseModel):
    spaces: list[Space]


@router.get("")
async def list_spaces(request: Request) -> SpaceList:
    return SpaceList(spaces=await service_of(request).spaces.all(owner_of(request)))


@router.post("", status_code=201)
async def create_space(request: Request, space: NewSpace) -> Space:
    """A label that the owner already has, in any letter case, answers 409."""
    return await service_of(request).spaces.create(owner_of(request), space)


@router.get("/{id}")
async def get_space(request: Request, id: str) -> Space:
    return await service_of(request).spaces.get(owner_of(request), id)


@router.patch("/{id}")
async def change_space(request: Request, id: str, changes: SpaceChanges) -> Space:
    """Only the given fields change. Given `agents` replace the list, and an agent whose name stays keeps its id."""
    return await service_of(request).spaces.update(owner_of(request), id, changes)


@router.delete("/{id}", status_code=204)
async def delete_space(request: Request, id: str) -> None:
    await service_of(request).spaces.delete(owner_of(request), id)
