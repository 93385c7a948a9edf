"""Notes in FastAPI, written as its tutorial writes an API. They are kept in memory."""

import itertools
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Query
from pydantic import BaseModel, Field

Title = Annotated[str, Field(min_length=1, pattern=r"\S")]


class NoteCreate(BaseModel):
    title: Title
    team: str | None = None
    done: bool = False


class NoteUpdate(BaseModel):
    """Only the fields that were sent are applied, so these defaults are never stored."""

    title: Title = ""
    team: str | None = None
    done: bool = False


class Note(NoteCreate):
    id: int


notes: dict[int, Note] = {}
ids = itertools.count(1)
router = APIRouter(prefix="/notes", tags=["notes"])


def find_note(note_id: int) -> Note:
    if note_id not in notes:
        raise HTTPException(status_code=404, detail="Note not found")
    return notes[note_id]


@router.post("/")
async def create_note(note: NoteCreate) -> Note:
    stored = Note(id=next(ids), **note.model_dump())
    notes[stored.id] = stored
    return stored


@router.get("/")
async def read_notes(skip: int = 0, limit: int = 100, team: Annotated[list[str] | None, Query()] = None) -> list[Note]:
    matches = [note for note in notes.values() if team is None or note.team in team]
    return matches[skip : skip + limit]


@router.get("/{note_id}")
async def read_note(note_id: int) -> Note:
    return find_note(note_id)


@router.patch("/{note_id}")
async def update_note(note_id: int, note: NoteUpdate) -> Note:
    notes[note_id] = find_note(note_id).model_copy(update=note.model_dump(exclude_unset=True))
    return notes[note_id]


@router.delete("/{note_id}")
async def delete_note(note_id: int) -> dict[str, bool]:
    del notes[find_note(note_id).id]
    return {"ok": True}


app = FastAPI()
app.include_router(router)
